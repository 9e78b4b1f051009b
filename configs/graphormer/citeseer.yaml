# The sizes that GraphGPS uses for Graphormer, in the recipe that Table 3's Transformers share on
# citation graphs, with input dropout and one embedding for all degrees. Chosen on validation:
# docs/baselines.md says how.
dataset:
  format: PyG-Planetoid
  name: CiteSeer
  task: node
model:
  type: dgtat_graphormer
gt:
  layers: 2
  dim_hidden: 64
  n_heads: 4
  dropout: 0.5
train:
  eval_period: 5
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.005
  scheduler: none
  max_epoch: 200
  clip_grad_norm: true
  clip_grad_norm_value: 5.0
dgtat:
  graphormer:
    distance_slope: 6.0
    degrees: 1
    input_dropout: 0.5
  train:
    node_dropout: 0.5
    views: 2
    consistency: 1.0
    consistency_warmup: 100
