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
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  walk_length: 8
  structure_score: distance
  offset: 0.0
