# GT's published block, in the recipe that Table 3's Transformers share on
# heterophilous graphs. It was chosen on validation: docs/baselines.md says how.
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
  base_lr: 0.01
  weight_decay: 0.005
  scheduler: none
  max_epoch: 200
dgtat:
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
