# GT's published block. It has no settings for this graph: these are ours.
# These are the settings that were tuned on Texas, whose features and labels the 2021 copy shares.
dataset:
  format: PyG-WebKB
  name: cornell
  task: node
model:
  type: dgtat_gt
gt:
  layers: 2
  dim_hidden: 64
  n_heads: 8
  dropout: 0.5
optim:
  optimizer: adam
  base_lr: 0.005
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 500
dgtat:
  normalize_features: true
  undirected: true
  rotate_splits: true
  gt:
    eigenvectors: 10
  block:
    self_loops: false
    norm: batch
    feed_forward: true
  train:
    patience: 100
