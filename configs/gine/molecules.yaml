# GINE in GPS's block, with DGTAT's walks as inputs: the rival of configs/dgtat/molecules.yaml.
dataset:
  format: SMILES
  name: configs/example-molecules.csv
  task: graph
  node_encoder: true
  node_encoder_name: Atom+RWSE
  node_encoder_bn: false
  edge_encoder: true
  edge_encoder_name: Bond
  edge_encoder_bn: false
posenc_RWSE:
  enable: true
  model: Linear
  dim_pe: 16
  raw_norm_type: BatchNorm
  kernel:
    times_func: range(1,10)
model:
  type: GPSModel
gt:
  layer_type: GINE+None
  layers: 5
  dim_hidden: 64
gnn:
  head: san_graph
train:
  batch_size: 64
optim:
  optimizer: adamW
  base_lr: 0.002
  weight_decay: 1e-5
  clip_grad_norm: true
  scheduler: cosine_with_warmup
  num_warmup_epochs: 2
  max_epoch: 50
dgtat:
  predict:
    similar_rows: true
