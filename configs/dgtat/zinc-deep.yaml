# DGTAT with GPS's depth, width and node inputs on ZINC: ten layers of 64, and 20 standardised
# return probabilities. The rest is a guess, which three variants did not beat in runs of 12 epochs.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode
  node_encoder_num_types: 28
  edge_encoder: true
  edge_encoder_name: TypeDictEdge
  edge_encoder_num_types: 4
model:
  type: dgtat
  loss_fun: l1
gt:
  layers: 10
  n_heads: 4
  dim_hidden: 64
train:
  batch_size: 128
  eval_period: 5
optim:
  optimizer: adamW
  base_lr: 0.002
  weight_decay: 0.05
  clip_grad_norm: true
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 250
dgtat:
  k: 3
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  walk_length: 16
  eigenvectors: 0
  attention_width: 32
  edge_values: true
  walk_roots: true
  stack:
    encodings: [rwse]
    size: 21
    standardize: true
  block:
    norm: batch
    feed_forward: true
