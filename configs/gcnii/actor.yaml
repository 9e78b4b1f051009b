# GCNII's published settings for Cornell; it has none for Actor. The features are not normalised,
# which was the better of the two choices on validation.
dataset:
  format: PyG-Actor
  name: none
  task: node
model:
  type: dgtat_gcnii
gt:
  layers: 16
  dim_hidden: 64
  dropout: 0.5
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.001
  scheduler: none
  max_epoch: 1500
dgtat:
  undirected: true
  rotate_splits: true
  gcnii:
    alpha: 0.5
    theta: 1.0
  train:
    patience: 100
    select_by: loss
