# A deep, narrow network that is shown the known mines.
# Chosen on validation: docs/comparisons.md says how. `--repeat 10` covers the ten splits.
dataset:
  format: Heterophilous
  name: minesweeper
model:
  type: dgtat
gt:
  layers: 8
  n_heads: 1
  dim_hidden: 32
  dropout: 0.2
train:
  eval_period: 20
optim:
  base_lr: 0.02
  weight_decay: 0.0
  scheduler: cos
  max_epoch: 400
dgtat:
  k: 3
  eigenvectors: 0
  hops: 2
  channels: gated
  ties: together
  rare_first: true
  num_samples: 4
  virtual_nodes: false
  offset: 0.0
  rotate_splits: true
  stack:
    labels: true
    unlabelled_steps: 0.0
  block:
    input_dropout: 0.0
    self_loops: false
    root_weight: true
    norm: batch
  optim:
    attention_lr_factor: 0.1
