# GT's published block. It has no settings for this graph: these are ours.
# Tuned on validation alone, over the space 'scales': 6 trials of 1 run(s) each.
# Trial 2 won, with a mean validation accuracy of 0.5900.
dataset:
  format: PyG-Planetoid
  name: CiteSeer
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
  base_lr: 0.001
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 500
dgtat:
  normalize_features: true
  gt:
    eigenvectors: 10
  block:
    self_loops: false
    norm: batch
    feed_forward: true
  train:
    patience: 100
