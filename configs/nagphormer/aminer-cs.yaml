# NAGphormer's published settings. One epoch is one step.
dataset:
  format: GRAND-plus
  name: AMiner-CS
  task: node
model:
  type: dgtat_nagphormer
gt:
  layers: 3
  dim_hidden: 512
  n_heads: 8
  dropout: 0.1
  attn_dropout: 0.1
train:
  sampler: neighbor
  batch_size: 2000
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.00001
  scheduler: linear_with_warmup
  num_warmup_epochs: 400
  max_epoch: 1000
  min_lr: 0.0001
  min_lr_mode: rescale
dgtat:
  nagphormer:
    hops: 16
    eigenvectors: 10
  train:
    patience: 50
