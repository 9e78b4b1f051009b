# A GCN on GraphSAINT's walks. No settings are published for this graph: ours, not tuned.
dataset:
  format: PyG-Planetoid
  name: Cora
  task: node
model:
  type: dgtat_gcn
gt:
  layers: 2
  dim_hidden: 128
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
  max_epoch: 100
dgtat:
  normalize_features: true
  minibatch:
    coverage: 50
  block:
    self_loops: true
    root_weight: false
    residual: none
