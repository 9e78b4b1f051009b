# GAT's published settings for Cora. The embedding and the head are its two weight matrices.
dataset:
  format: PyG-Planetoid
  name: CiteSeer
  task: node
model:
  type: dgtat_gatv2
gt:
  layers: 2
  dim_hidden: 64
  n_heads: 8
  dropout: 0.6
  attn_dropout: 0.6
optim:
  optimizer: adam
  base_lr: 0.005
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 1000
dgtat:
  normalize_features: true
  block:
    transform: none
    residual: none
    act: elu
    output_dropout: 0.0
  train:
    patience: 100
    select_by: loss
