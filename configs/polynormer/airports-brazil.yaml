# Our guess, as Deng et al. (2024) publish no settings for this graph: their code's defaults, with
# the warm-up of their other graphs and 500 epochs. Not tuned.
dataset:
  format: PyG-Airports
  name: brazil
model:
  type: dgtat_polynormer
gt:
  layers: 7
  n_heads: 1
  dim_hidden: 256
  dropout: 0.5
optim:
  optimizer: adam
  base_lr: 0.001
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 500
dgtat:
  rotate_splits: true
  polynormer:
    global_layers: 2
    local_steps: 100
