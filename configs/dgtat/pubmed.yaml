# DGTAT with GRAND's diffusion.
# Chosen by hand on validation: docs/results.md says how.
dataset:
  format: PyG-Planetoid
  name: PubMed
  task: node
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 16
train:
  eval_period: 2
optim:
  base_lr: 0.1
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 70
dgtat:
  k: 3
  normalize_features: true
  offset: -5.0
  block:
    diffusion: 10
    input_dropout: 0.5
    output_dropout: 0.5
    scaling: symmetric
    transform: none
    residual: none
    readout: mean
  optim:
    attention_lr_factor: 0.01
    attention_weight_decay: 0.01
    propagation_weight_decay: 0.01
  train:
    select_by: metric
