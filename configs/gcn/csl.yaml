# The control without encodings. All ten classes look alike to it, so it stays at 10%.
# The five folds: --repeat 5.
dataset:
  format: PyG-GNNBenchmarkDataset
  name: CSL
  task: graph
model:
  type: dgtat_gcn
  graph_pooling: mean
gt:
  layers: 4
  dim_hidden: 64
train:
  batch_size: 16
optim:
  optimizer: adam
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: none
  max_epoch: 50
dgtat:
  rotate_splits: true
  block:
    scaling: symmetric
