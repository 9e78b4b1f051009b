# NAGphormer's published settings. One epoch is one step.
dataset:
  format: PyG-Planetoid
  name: PubMed
  task: node
model:
  type: dgtat_nagphormer
gt:
  layers: 1
  dim_hidden: 512
  n_heads: 8
  dropout: 0.1
  attn_dropout: 0.1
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
  normalize_features: true
  nagphormer:
    hops: 7
    eigenvectors: 15
  train:
    patience: 50
