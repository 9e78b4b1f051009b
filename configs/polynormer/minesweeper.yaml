# The settings of Deng et al. (2024) for Minesweeper. Not tuned here.
dataset:
  format: Heterophilous
  name: minesweeper
model:
  type: dgtat_polynormer
gt:
  layers: 10
  n_heads: 8
  dim_hidden: 512
  dropout: 0.3
optim:
  optimizer: adam
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: none
  max_epoch: 2100
dgtat:
  rotate_splits: true
  polynormer:
    global_layers: 3
    local_steps: 100
    input_dropout: 0.2
