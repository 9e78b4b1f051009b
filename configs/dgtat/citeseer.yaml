# DGTAT with GRAND's node dropping, consistency loss and mean over depths.
dataset:
  format: PyG-Planetoid
  name: CiteSeer
  task: node
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 32
optim:
  base_lr: 0.01
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 1000
dgtat:
  k: 3
  normalize_features: true
  offset: -4.0
  block:
    output_dropout: 0.2
    scaling: symmetric
    transform: none
    residual: none
    readout: mean
  optim:
    attention_lr_factor: 0.1
  train:
    patience: 100
    select_by: loss
    node_dropout: 0.5
    views: 2
    consistency: 0.7
    temperature: 0.3
