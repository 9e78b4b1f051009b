# Two generated graphs that short walks cannot tell apart. Chance is 50%.
dataset:
  format: Generated
  name: cube-or-wagner
  task: graph
model:
  type: dgtat
gt:
  layers: 1
  n_heads: 4
  dim_hidden: 16
train:
  batch_size: 40  # the whole training set
  eval_period: 10
optim:
  base_lr: 0.02
  weight_decay: 0.0
  scheduler: step  # ends at a standstill, so that BatchNorm's running means catch up
  steps: [40, 50, 60]
  max_epoch: 100
dgtat:
  k: 3
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  eigenvectors: 0
  offset: 0.0
  block:
    norm: batch
  train:
    select_by: loss
