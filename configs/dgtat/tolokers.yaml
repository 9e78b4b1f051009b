# DGTAT with residual, LayerNorm and feed-forward blocks.
# Chosen in six trials on Minesweeper's validation nodes.
dataset:
  format: NPZ
  name: npz/tolokers.npz
metric_best: auc
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 2
  dim_hidden: 32
  dropout: 0.0
train:
  eval_period: 10
optim:
  base_lr: 0.01
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  num_warmup_epochs: 20
  max_epoch: 120
dgtat:
  k: 3
  offset: -4.0
  rotate_splits: true
  block:
    input_dropout: 0.0
    self_loops: false
    root_weight: true
    residual: previous
    norm: layer
    feed_forward: true
