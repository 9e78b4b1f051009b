# DGTAT with residual, LayerNorm and feed-forward blocks. Not tuned.
dataset:
  format: NPZ
  name: npz/minesweeper.npz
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
  base_lr: 0.02
  weight_decay: 0.0
  max_epoch: 120
dgtat:
  k: 3
  rotate_splits: true
  block:
    input_dropout: 0.0
    self_loops: false
    root_weight: true
    residual: previous
    norm: layer
    feed_forward: true
