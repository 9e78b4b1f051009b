# A Python class with its default arguments, in the loop of PyG's tutorials.
dataset:
  format: PyG-Planetoid
  name: Cora
  task: node
model:
  type: dgtat_textbook
gt:
  dim_hidden: 64
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 5e-4
  scheduler: none
  max_epoch: 200
dgtat:
  textbook:
    module: DGTAT  # or DGTATConv, or GATConv
