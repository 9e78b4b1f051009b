# The settings of Shirzad et al. (2023) for Amazon Photo, as they publish none for this graph. Not
# tuned here.
dataset:
  format: PyG-Airports
  name: usa
model:
  type: dgtat_exphormer
gt:
  layers: 4
  n_heads: 2
  dim_hidden: 64
  dropout: 0.4
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.001
  clip_grad_norm: true
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 100
dgtat:
  rotate_splits: true
  exphormer:
    cycles: 3
