# A generated task that only the sampler can solve. Compare with `dgtat.sampling false`.
dataset:
  format: Generated
  name: distant-twins
  task: node
model:
  type: dgtat
gt:
  layers: 1
  n_heads: 1
  dim_hidden: 16
optim:
  base_lr: 0.02
  weight_decay: 0.0
  scheduler: none
  max_epoch: 60
dgtat:
  k: 3
  walk_length: 8
  structure_score: distance
  offset: 0.0
