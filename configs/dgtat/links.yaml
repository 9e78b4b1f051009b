# Missing links of your own graph: add `dataset.name FILE_OR_FOLDER`. See docs/links.md.
dataset:
  format: CSV
  name: configs/example
  task: link_pred
  split: [0.85, 0.05, 0.1]  # drawn only if the edges bring no split
  edge_message_ratio: 0.9
  resample_negative: true
  resample_disjoint: true
model:
  type: dgtat
gt:
  layers: 1
  n_heads: 1
  dim_hidden: 64
  dropout: 0.1
optim:
  base_lr: 0.01
  weight_decay: 1e-4
  max_epoch: 20
dgtat:
  k: 3
  eigenvectors: 0
  hops: 2
  num_samples: 4
  num_virtual: 1
  channels: gated
  offset: 0.0
  stack:
    profile: true
    labels: true  # for dataset.task edge
  block:
    input_dropout: 0.0
    self_loops: false
    root_weight: true
  optim:
    attention_lr_factor: 0.1
  train:
    patience: 8
    select_by: loss
    # The settings above and this one are tried briefly, and validation picks one.
    alternatives:
      # For many features, such as words, by which nodes could be learned by heart.
      - gt: {dropout: 0.3}
        optim: {weight_decay: 2e-3}
        dgtat: {block: {input_dropout: 0.9}}
