# The paper's own model: equations 1 to 9 with its sampler, and no other model's recipe.
# What it leaves open was chosen on validation, without a search tool: docs/comparisons.md says how.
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
  dropout: 0.5
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.01
  scheduler: none
  max_epoch: 300
dgtat:
  k: 3
  ties: id  # this and the next two: exactly K nodes, searched for in every pass
  rare_first: false
  search_period: 1
  undirected: true
  rotate_splits: true
  offset: 0.0
  block:
    input_dropout: 0.0
    self_loops: false
    root_weight: true
  train:
    patience: 40
    select_by: loss
