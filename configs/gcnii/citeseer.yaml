# GCNII's published settings.
dataset:
  format: PyG-Planetoid
  name: CiteSeer
  task: node
model:
  type: dgtat_gcnii
gt:
  layers: 32
  dim_hidden: 256
  dropout: 0.7
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 1500
dgtat:
  normalize_features: true
  gcnii:
    alpha: 0.1
    theta: 0.6
  optim:
    propagation_weight_decay: 0.01
  train:
    patience: 100
    select_by: loss
