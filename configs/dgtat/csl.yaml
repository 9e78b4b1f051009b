# Circular skip-link graphs, which 1-WL cannot tell apart. `--repeat 5` covers the five folds.
dataset:
  format: PyG-GNNBenchmarkDataset
  name: CSL
  task: graph
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 4
  dim_hidden: 32
train:
  batch_size: 15
optim:
  base_lr: 0.005
  weight_decay: 0.0
  scheduler: cos
  max_epoch: 100
dgtat:
  k: 3
  walk_length: 16
  eigenvectors: 0
  attention_width: 16
  rotate_splits: true
  block:
    norm: batch
  train:
    select_by: loss
