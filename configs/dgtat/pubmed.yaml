# DGTAT with GRAND's diffusion, BatchNorm, node dropping and consistency loss.
# Chosen on validation, without a search tool: docs/comparisons.md says how.
dataset:
  format: PyG-Planetoid
  name: PubMed
  task: node
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 32
train:
  eval_period: 2
optim:
  base_lr: 0.2
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 70
dgtat:
  k: 3
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  normalize_features: true
  offset: -5.0
  block:
    diffusion: 5
    input_norm: true
    output_norm: true
    input_dropout: 0.6
    output_dropout: 0.8
    scaling: symmetric
    transform: none
    residual: initial
    initial_share: 0.8
    readout: last
  optim:
    attention_lr_factor: 0.01
    attention_weight_decay: 0.01
    propagation_weight_decay: 0.01
  train:
    select_by: loss
    node_dropout: 0.5
    views: 2
    consistency: 1.0
    temperature: 0.2
