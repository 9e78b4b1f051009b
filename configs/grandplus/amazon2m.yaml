# GRAND+'s published settings. When to stop is ours.
dataset:
  format: GRAND-plus
  name: Amazon2M
  task: node
model:
  type: dgtat_grandplus
gt:
  layers: 2
  dim_hidden: 1024
  dropout: 0.0
train:
  sampler: neighbor
  batch_size: 50
optim:
  base_lr: 0.001
  weight_decay: 1e-5
  scheduler: none
  max_epoch: 200
dgtat:
  grandplus:
    steps: 6
    alpha: 0.2
    top_k: 64
    r_max: 1e-6
    unit_rows: true
    batch_norm: true
  minibatch:
    unlabelled: 200
  train:
    node_dropout: 0.5
    views: 2
    consistency: 0.8
    consistency_distance: kl
    consistency_warmup: 26  # 500 steps
    temperature: 0.1
    confidence: 0.0426  # 2 / classes
    patience: 20
    select_by: loss
