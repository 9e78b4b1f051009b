# GCN's propagation, with no path for a node's own features, which mislead here.
# Chosen on validation: docs/comparisons.md says how. `--repeat 10` covers the ten splits.
dataset:
  format: Heterophilous
  name: squirrel-filtered
model:
  type: dgtat
gt:
  layers: 3
  n_heads: 1
  dim_hidden: 128
  dropout: 0.7
train:
  eval_period: 5
optim:
  base_lr: 0.01
  weight_decay: 5e-4
  scheduler: cos
  max_epoch: 200
dgtat:
  k: 3
  eigenvectors: 0
  hops: 2
  channels: gated
  ties: together
  rare_first: true
  num_samples: 4
  num_virtual: 1
  offset: -3.0
  rotate_splits: true
  stack:
    profile: true
    labels: true
    unlabelled_steps: 0.0
  block:
    input_dropout: 0.0
    scaling: symmetric
    residual: none
    norm: batch
  optim:
    attention_lr_factor: 0.1
  train:
    node_dropout: 0.7
