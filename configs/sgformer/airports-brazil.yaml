# The settings of Wu et al. (2023) for filtered Squirrel, as they publish none for this graph. Not
# tuned here.
dataset:
  format: PyG-Airports
  name: brazil
model:
  type: dgtat_sgformer
gt:
  layers: 8
  n_heads: 1
  dim_hidden: 64
  dropout: 0.3
optim:
  optimizer: adam
  base_lr: 0.001
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 500
dgtat:
  rotate_splits: true
  sgformer:
    global_layers: 1
    graph_weight: 0.8
  train:
    patience: 200
