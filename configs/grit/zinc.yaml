# The published GRIT, trained for 100 epochs. The published score takes 2000, with 50 of warm-up.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode
  node_encoder_num_types: 21
  node_encoder_bn: false
  edge_encoder: true
  edge_encoder_name: TypeDictEdge
  edge_encoder_num_types: 4
  edge_encoder_bn: false
posenc_RRWP:
  enable: true
  ksteps: 21
model:
  type: GritTransformer
  loss_fun: l1
gt:
  layers: 10
  dim_hidden: 64
  n_heads: 8
  attn_dropout: 0.2
gnn:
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
