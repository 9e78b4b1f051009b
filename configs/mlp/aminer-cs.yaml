# The control without edges: one hidden layer. Our settings, not tuned.
dataset:
  format: GRAND-plus
  name: AMiner-CS
  task: node
model:
  type: dgtat_mlp
gt:
  layers: 1
  dim_hidden: 64
  dropout: 0.3
train:
  sampler: neighbor
  batch_size: 120
optim:
  base_lr: 0.01
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 100
dgtat:
  block:
    transform: none
    residual: none
    output_dropout: 0.0
  train:
    patience: 15
    select_by: loss
