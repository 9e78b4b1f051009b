# The settings of Luo et al. (2024) for filtered Squirrel. Not tuned here.
dataset:
  format: Heterophilous
  name: squirrel-filtered
model:
  type: dgtat_sage
gt:
  layers: 3
  dim_hidden: 256
  dropout: 0.7
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 500
dgtat:
  rotate_splits: true
  block:
    input_dropout: 0.0
    residual: none
    norm: batch
