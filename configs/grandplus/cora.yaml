# GRAND+'s published settings. When to stop is ours.
dataset:
  format: PyG-Planetoid
  name: Cora
  task: node
model:
  type: dgtat_grandplus
gt:
  layers: 2
  dim_hidden: 64
  dropout: 0.7
train:
  sampler: neighbor
  batch_size: 50
optim:
  base_lr: 0.01
  weight_decay: 1e-3
  scheduler: none
  max_epoch: 1000
dgtat:
  normalize_features: true
  block:
    input_dropout: 0.5
  grandplus:
    steps: 20
    alpha: 0.2
    top_k: 32
    r_max: 1e-7
  minibatch:
    unlabelled: 100
  train:
    node_dropout: 0.5
    views: 2
    consistency: 1.5
    consistency_distance: l2
    consistency_warmup: 333  # 1000 steps
    temperature: 0.1
    confidence: 0.2857  # 2 / classes
    patience: 100
    select_by: loss
