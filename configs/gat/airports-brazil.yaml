# The settings of Luo et al. (2024) for filtered Squirrel, as they publish none for this graph.
# Not tuned here.
dataset:
  format: PyG-Airports
  name: brazil
model:
  type: dgtat_gat
gt:
  layers: 7
  n_heads: 1
  dim_hidden: 512
  dropout: 0.5
optim:
  optimizer: adam
  base_lr: 0.005
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 500
dgtat:
  rotate_splits: true
  block:
    input_dropout: 0.0
    root_weight: true
    residual: none
    norm: batch
