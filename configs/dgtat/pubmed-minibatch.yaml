# Pubmed in mini-batches, which cannot diffuse: GCNII's initial residual and identity mapping.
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
  dropout: 0.5
train:
  sampler: neighbor
  batch_size: 20
optim:
  base_lr: 0.05
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 100
dgtat:
  k: 3
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  normalize_features: true
  offset: -4.0
  block:
    scaling: symmetric
    transform: identity
    residual: initial
  optim:
    attention_lr_factor: 0.1
    propagation_weight_decay: 0.01
  train:
    patience: 25
    select_by: loss
