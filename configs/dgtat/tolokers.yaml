# GraphSAGE's block, with structure and labels as input.
# Chosen on validation: docs/comparisons.md says how. `--repeat 10` covers the ten splits.
dataset:
  format: Heterophilous
  name: tolokers
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 64
  dropout: 0.2
train:
  eval_period: 10
optim:
  base_lr: 0.02
  weight_decay: 0.0
  scheduler: cos
  max_epoch: 150
dgtat:
  k: 3
  eigenvectors: 0
  hops: 2
  channels: gated
  ties: together
  rare_first: true
  budget_by_id: true  # as when the scores were recorded
  num_samples: 4
  num_virtual: 1
  offset: -1.0
  rotate_splits: true
  stack:
    profile: true
    labels: true
    unlabelled_steps: 0.0
    hidden_labels: 0.3
  block:
    input_dropout: 0.0
    self_loops: false
    root_weight: true
    norm: batch
  optim:
    attention_lr_factor: 0.1
