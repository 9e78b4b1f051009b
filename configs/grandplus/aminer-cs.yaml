# GRAND+'s published settings. When to stop is ours.
dataset:
  format: GRAND-plus
  name: AMiner-CS
  task: node
model:
  type: dgtat_grandplus
gt:
  layers: 1
  dropout: 0.0
train:
  sampler: neighbor
  batch_size: 20
optim:
  base_lr: 0.01
  weight_decay: 1e-2
  scheduler: none
  max_epoch: 200
dgtat:
  grandplus:
    steps: 6
    alpha: 0.1
    top_k: 64
    r_max: 1e-5
    batch_norm: true
  minibatch:
    unlabelled: 100
  train:
    node_dropout: 0.5
    views: 2
    consistency: 1.5
    consistency_distance: kl
    consistency_warmup: 6  # 100 steps
    temperature: 0.1
    confidence: 0.1111  # 2 / classes
    patience: 20
    select_by: loss
