# DGTAT with FSGNN's gated readout. `--repeat 10` covers the ten splits.
# Chosen on validation, without a search tool: docs/comparisons.md says how.
dataset:
  format: PyG-WebKB
  name: texas
  task: node
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 64
optim:
  base_lr: 0.03
  weight_decay: 0.001
  scheduler: none
  max_epoch: 500
dgtat:
  k: 3
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  normalize_features: true
  undirected: true
  rotate_splits: true
  offset: -5.0
  block:
    output_dropout: 0.3
    self_loops: false
    residual: none
    act: none
    readout: gated
  optim:
    attention_lr_factor: 0.01
    attention_weight_decay: 0.01
  train:
    patience: 60
    select_by: loss
