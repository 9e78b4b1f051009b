# A GCN on GraphSAINT's walks, with its sizes for Reddit: none are published for this graph.
dataset:
  format: GRAND-plus
  name: AMiner-CS
  task: node
model:
  type: dgtat_gcn
gt:
  layers: 2
  dim_hidden: 128
  dropout: 0.1
train:
  sampler: saint_rw
  batch_size: 2000
  walk_length: 4
  iter_per_epoch: 60
  neighbor_sizes: [25, 10]  # for validation
optim:
  base_lr: 0.01
  weight_decay: 0.0
  scheduler: none
  max_epoch: 30
dgtat:
  minibatch:
    coverage: 50
  block:
    self_loops: false
    root_weight: true
    residual: none
