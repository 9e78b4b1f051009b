# GraphGPS's settings for Graphormer on Texas; it has none for this graph.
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
  dropout: 0.2
optim:
  optimizer: adamW
  base_lr: 0.0005
  weight_decay: 0.00001
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
  clip_grad_norm: true
  clip_grad_norm_value: 5.0
