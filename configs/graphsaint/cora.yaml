# configs/gcn/cora.yaml's network on GraphSAINT's walks. Our settings, not tuned.
dataset:
  format: PyG-Planetoid
  name: Cora
  task: node
model:
  type: dgtat_gcn
gt:
  layers: 2
  dim_hidden: 64
  dropout: 0.5
train:
  sampler: saint_rw
  batch_size: 500
  walk_length: 2
  iter_per_epoch: 3
  neighbor_sizes: [-1, -1]  # for validation
optim:
  base_lr: 0.01
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 1000
dgtat:
  normalize_features: true
  minibatch:
    coverage: 50
  block:
    scaling: symmetric
    transform: none
    residual: none
    output_dropout: 0.0
  train:
    patience: 100
    select_by: loss
