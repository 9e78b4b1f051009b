# GT's published block, in the recipe that Table 3's Transformers share on
# citation graphs, with a stronger consistency loss. Chosen on validation: docs/baselines.md says how.
dataset:
  format: PyG-Planetoid
  name: PubMed
  task: node
model:
  type: dgtat_gt
gt:
  layers: 2
  dim_hidden: 64
  n_heads: 8
  dropout: 0.5
train:
  eval_period: 5
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.005
  scheduler: none
  max_epoch: 200
dgtat:
  gt:
    eigenvectors: 10
  block:
    self_loops: false
    norm: batch
    feed_forward: true
  train:
    patience: 100
    node_dropout: 0.5
    views: 2
    consistency: 4.0
    consistency_warmup: 100
