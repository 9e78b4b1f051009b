# The settings of Deng et al. (2024) for Tolokers. Not tuned here.
dataset:
  format: Heterophilous
  name: tolokers
model:
  type: dgtat_polynormer
gt:
  layers: 7
  n_heads: 16
  dim_hidden: 960
  dropout: 0.5
optim:
  optimizer: adam
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: none
  max_epoch: 900
dgtat:
  rotate_splits: true
  polynormer:
    global_layers: 4
    local_steps: 100
    beta: 0.1
    input_dropout: 0.2
