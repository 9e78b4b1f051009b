# The paper's own model: equations 1 to 9 with its sampler, and no other model's recipe.
# What it leaves open was chosen on validation, without a search tool: docs/comparisons.md says how.
dataset:
  format: PyG-Planetoid
  name: CiteSeer
  task: node
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 64
  dropout: 0.5
  attn_dropout: 0.5
train:
  eval_period: 5
optim:
  optimizer: adam
  base_lr: 0.002
  weight_decay: 0.1
  scheduler: none
  max_epoch: 300
dgtat:
  k: 3
  ties: id  # this and the next two: exactly K nodes, searched for in every pass
  rare_first: false
  search_period: 1
  offset: -2.0
  block:
    init: smoothing
  train:
    patience: 50
    select_by: loss
