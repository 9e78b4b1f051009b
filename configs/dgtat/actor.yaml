# DGTAT with a weight of its own for each node's features. `--repeat 10` covers the ten splits.
# Chosen on validation, without a search tool: docs/comparisons.md says how.
dataset:
  format: PyG-Actor
  name: none
  task: node
model:
  type: dgtat
gt:
  layers: 1
  n_heads: 1
  dim_hidden: 64
  dropout: 0.5
optim:
  base_lr: 0.01
  weight_decay: 0.001
  scheduler: none
  max_epoch: 300
dgtat:
  k: 3
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  normalize_features: true
  undirected: true
  rotate_splits: true
  block:
    input_dropout: 0.2
    self_loops: false
    root_weight: true
    output_dropout: 0.5
  optim:
    attention_lr_factor: 0.1
    propagation_weight_decay: 0.01
  train:
    patience: 20
    select_by: loss
