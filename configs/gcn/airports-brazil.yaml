# The settings of Luo et al. (2024) for filtered Squirrel, as they publish none for this graph.
# Not tuned here.
dataset:
  format: PyG-Airports
  name: brazil
model:
  type: dgtat_gcn
gt:
  layers: 4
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
    root_weight: true
    scaling: symmetric
    residual: none
    norm: batch
