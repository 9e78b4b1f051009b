# The sizes, schedule and expander that Exphormer's authors give its successor, Spexphormer, on
# this graph. Not tuned here.
dataset:
  format: Heterophilous
  name: minesweeper
model:
  type: dgtat_exphormer
gt:
  layers: 4
  n_heads: 4
  dim_hidden: 32
  dropout: 0.2
optim:
  optimizer: adamW
  base_lr: 0.01
  weight_decay: 0.001
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 80
dgtat:
  rotate_splits: true
  exphormer:
    cycles: 15
