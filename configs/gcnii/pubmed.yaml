# GCNII's published settings.
dataset:
  format: PyG-Planetoid
  name: PubMed
  task: node
model:
  type: dgtat_gcnii
gt:
  layers: 16
  dim_hidden: 256
  dropout: 0.5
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
    theta: 0.4
  train:
    patience: 100
    select_by: loss
