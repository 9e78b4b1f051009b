# The control without attention: two hops and two weight matrices.
# Tuned on validation alone, over the space 'small': 6 trials of 2 run(s) each.
# Trial 5 won, with a mean validation accuracy of 0.3041.
dataset:
  format: PyG-Actor
  name: none
  task: node
model:
  type: dgtat_gcn
gt:
  layers: 2
  dim_hidden: 64
  dropout: 0.5
optim:
  optimizer: adam
  base_lr: 0.05
  weight_decay: 0.0002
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
    output_dropout: 0.3
  train:
    patience: 40
    select_by: loss
