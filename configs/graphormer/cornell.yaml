# From GraphGPS's settings for Graphormer.
# These are the settings that were tuned on Texas, whose features and labels the 2021 copy shares.
dataset:
  format: PyG-WebKB
  name: cornell
  task: node
model:
  type: dgtat_graphormer
gt:
  layers: 2
  dim_hidden: 64
  n_heads: 4
  dropout: 0.2
optim:
  optimizer: adamW
  base_lr: 0.005
  weight_decay: 1.0e-05
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
  clip_grad_norm: true
  clip_grad_norm_value: 5.0
dgtat:
  undirected: true
  rotate_splits: true
  normalize_features: false
