# No features: airports that serve the same places bring their labels.
# Chosen on validation: docs/comparisons.md says how. `--repeat 10` covers the ten splits.
dataset:
  format: PyG-Airports
  name: usa
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 64
  dropout: 0.5
train:
  eval_period: 5
optim:
  base_lr: 0.005
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 200
dgtat:
  k: 3
  eigenvectors: 0
  hops: 2
  channels: gated
  ties: together
  rare_first: true
  num_samples: 8
  structure: false
  virtual_nodes: false
  offset: 1.0
  rotate_splits: true
  stack:
    profile: true
    labels: true
    unlabelled_steps: 0.0
  block:
    input_dropout: 0.0
    self_loops: false
    root_weight: true
    norm: batch
  optim:
    attention_lr_factor: 0.1
