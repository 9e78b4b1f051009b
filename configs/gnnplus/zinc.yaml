# GNN+'s GatedGCN at its published size, trained for 100 epochs. The published score takes 2000.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode+RWSE
  node_encoder_num_types: 21
  node_encoder_bn: false
  edge_encoder: true
  edge_encoder_name: TypeDictEdge
  edge_encoder_num_types: 4
  edge_encoder_bn: false
posenc_RWSE:
  enable: true
  model: Linear
  dim_pe: 28
  raw_norm_type: BatchNorm
  kernel:
    times_func: range(1,21)
model:
  type: custom_gnn
  loss_fun: l1
gnn:
  layer_type: gatedgcn
  layers_mp: 9
  dim_inner: 70
  dropout: 0.05
  residual: true
  ffn: true
  head: san_graph
train:
  batch_size: 32
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.00001
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 100
  clip_grad_norm: true
