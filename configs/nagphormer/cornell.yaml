# NAGphormer has no settings for this graph: we start from its commonest ones, with Cora's K.
# These are the settings that were tuned on Texas, whose features and labels the 2021 copy shares.
dataset:
  format: PyG-WebKB
  name: cornell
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
  base_lr: 0.005
  weight_decay: 1.0e-05
  scheduler: linear_with_warmup
  num_warmup_epochs: 400
  max_epoch: 1000
  min_lr: 0.0001
  min_lr_mode: rescale
dgtat:
  normalize_features: false
  undirected: true
  rotate_splits: true
  nagphormer:
    hops: 3
    eigenvectors: 3
  train:
    patience: 50
