# DGTAT with GRAND's node dropping, consistency loss and mean over depths.
dataset:
  format: PyG-Planetoid
  name: Cora
  task: node
model:
  type: dgtat
gt:
  layers: 6
  n_heads: 1
  dim_hidden: 32
train:
  eval_period: 5
optim:
  base_lr: 0.03
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 350
dgtat:
  k: 3
  normalize_features: true
  offset: -5.0
  block:
    input_dropout: 0.5
    output_dropout: 0.5
    scaling: symmetric
    transform: none
    residual: none
    readout: mean
  optim:
    attention_lr_factor: 0.01
    attention_weight_decay: 0.01
    propagation_weight_decay: 0.01
  train:
    patience: 100
    select_by: loss
    node_dropout: 0.5
    views: 2
    consistency: 1.0
