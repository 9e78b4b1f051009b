# The control without attention: two hops and two weight matrices.
# Tuned on validation alone, over the space 'small': 6 trials of 10 run(s) each.
# Trial 0 won, with a mean validation accuracy of 0.6000.
dataset:
  format: PyG-WebKB
  name: texas
  task: node
model:
  type: dgtat_gcn
gt:
  layers: 2
  dim_hidden: 64
  dropout: 0.5
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 1000
dgtat:
  normalize_features: true
  undirected: true
  rotate_splits: true
  block:
    scaling: symmetric
    transform: none
    residual: none
    output_dropout: 0.0
  train:
    patience: 40
    select_by: loss
