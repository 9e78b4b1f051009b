# DGTAT on a small generated graph: needs no download.
dataset:
  format: Generated
  name: demo
  task: node
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 2
  dim_hidden: 32
  dropout: 0.3
optim:
  base_lr: 0.01
  max_epoch: 100
dgtat:
  k: 3
  optim:
    attention_lr_factor: 0.1
