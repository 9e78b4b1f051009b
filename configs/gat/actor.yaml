# GAT's published sizes; the embedding and the head are its two weight matrices. Cora's settings
# underfit here, so these are the best of three that GAT tried on validation.
dataset:
  format: PyG-Actor
  name: none
  task: node
model:
  type: dgtat_gat
gt:
  layers: 2
  dim_hidden: 64
  n_heads: 8
  dropout: 0.3
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.005
  scheduler: none
  max_epoch: 1000
dgtat:
  undirected: true
  rotate_splits: true
  block:
    transform: none
    residual: none
    act: elu
    output_dropout: 0.0
  train:
    patience: 100
    select_by: loss
