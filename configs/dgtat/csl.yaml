# Circular skip-link graphs, which 1-WL cannot tell apart. `--repeat 5` covers the five folds.
dataset:
  format: PyG-GNNBenchmarkDataset
  name: CSL
  task: graph
model:
  type: dgtat
gt:
  layers: 1
  n_heads: 8
  dim_hidden: 32
train:
  batch_size: 90  # the whole training set, so that BatchNorm sees every class alike
  eval_period: 10
optim:
  base_lr: 0.01
  weight_decay: 0.0
  scheduler: step  # ends at a standstill, so that BatchNorm's running means catch up
  steps: [80, 110, 125]
  max_epoch: 170
dgtat:
  k: 3
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  walk_length: 16
  walk_roots: true
  eigenvectors: 0
  attention_width: 16
  offset: 0.0
  rotate_splits: true
  block:
    norm: batch
  train:
    select_by: loss
