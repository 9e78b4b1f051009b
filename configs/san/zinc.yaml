# SAN at the size that GraphGPS trains, for 100 epochs on a cosine schedule.
# The published score takes up to 1000, halving the rate on plateaus. Not tuned.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode+LapPE
  node_encoder_num_types: 28
  node_encoder_bn: false
  edge_encoder: true
  edge_encoder_name: TypeDictEdge
  edge_encoder_num_types: 4
  edge_encoder_bn: false
posenc_LapPE:
  enable: true
  model: Transformer
  dim_pe: 8
  layers: 2
model:
  type: SANTransformer
  loss_fun: l1
gt:
  layers: 10
  dim_hidden: 56
  n_heads: 8
gnn:
  head: san_graph
train:
  batch_size: 32
optim:
  optimizer: adam
  base_lr: 0.0007
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 100
