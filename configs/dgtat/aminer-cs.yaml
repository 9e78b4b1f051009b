# DGTAT in mini-batches, with the paper's K. The other settings are ours, not tuned.
dataset:
  format: GRAND-plus
  name: AMiner-CS
  task: node
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 64
  dropout: 0.3
train:
  sampler: neighbor
  batch_size: 120
  neighbor_sizes: [15, 10]
optim:
  base_lr: 0.01
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 100
dgtat:
  k: 10
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  offset: -4.0
  block:
    residual: initial
  optim:
    attention_lr_factor: 0.1
  train:
    patience: 15
    select_by: loss
