# The settings of Luo et al. (2024) for Minesweeper, as they publish none for this graph. Not
# tuned here.
dataset:
  format: Heterophilous
  name: tolokers
model:
  type: dgtat_sage
gt:
  layers: 15
  dim_hidden: 64
  dropout: 0.2
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.0
  scheduler: none
  max_epoch: 2000
dgtat:
  rotate_splits: true
  block:
    input_dropout: 0.0
    residual: none
    norm: batch
