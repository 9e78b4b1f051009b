# From GraphGPS's settings for Graphormer.
# Tuned on validation alone, over the space 'scales': 6 trials of 10 run(s) each.
# Trial 5 won, with a mean validation accuracy of 0.8305.
dataset:
  format: PyG-WebKB
  name: texas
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
  base_lr: 0.005
  weight_decay: 1.0e-05
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
  clip_grad_norm: true
  clip_grad_norm_value: 5.0
dgtat:
  undirected: true
  rotate_splits: true
  normalize_features: false
