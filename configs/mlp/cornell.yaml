# The control without edges: one hidden layer.
# These are the settings that were tuned on Texas, whose features and labels the 2021 copy shares.
dataset:
  format: PyG-WebKB
  name: cornell
  task: node
model:
  type: dgtat_mlp
gt:
  layers: 1
  dim_hidden: 64
  dropout: 0.5
optim:
  optimizer: adam
  base_lr: 0.1
  weight_decay: 0.0002
  scheduler: none
  max_epoch: 1000
dgtat:
  normalize_features: true
  undirected: true
  rotate_splits: true
  block:
    transform: none
    residual: none
    output_dropout: 0.3
  train:
    patience: 40
    select_by: loss
