# A general start for your own graphs: add `dataset.name FOLDER`. See docs/own-data.md.
dataset:
  format: CSV
  name: configs/example
  split: [0.6, 0.2, 0.2]  # drawn only if the data brings no split
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 64
  dropout: 0.3
train:
  batch_size: 32  # graphs of a collection
  eval_period: 5
  sampler: auto  # mini-batches for a large graph
  neighbor_sizes: [10, 5, 3]
optim:
  base_lr: 0.01
  max_epoch: 100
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
    labels: true
  predict:
    similar_rows: true
  block:
    input_dropout: 0.0  # a table has few columns, and none to spare
    self_loops: false
    root_weight: true
    norm: batch
  minibatch:
    epoch_nodes: 2048
  optim:
    attention_lr_factor: 0.1
  train:
    patience: 40
    select_by: loss
    # The settings above and each of these race for a few epochs, and the winner goes on.
    alternatives:
      # For labels that follow a node's own features.
      - gt: {dropout: 0.5}
        optim: {weight_decay: 5e-3}
        dgtat: {offset: -2, block: {norm: none}}
      # For few labels, which neighbours share: linear smoothing.
      - gt: {layers: 3, dropout: 0}
        optim: {weight_decay: 0.01, max_epoch: 200}
        dgtat:
          offset: -3
          train: {node_dropout: 0.6}
          block:
            self_loops: true
            scaling: symmetric
            root_weight: false
            residual: none
            transform: none
            act: none
            norm: none
            output_dropout: 0.5
      # For labels that follow the surroundings, and features that mislead.
      - gt: {layers: 3, dropout: 0.7}
        dgtat:
          offset: -3
          train: {node_dropout: 0.7}
          block: {self_loops: true, scaling: symmetric, root_weight: false, residual: none}
