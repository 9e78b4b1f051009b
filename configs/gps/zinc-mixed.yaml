# One type for each layer, to show how DGTAT mixes into GPS (docs/mixing.md); not tuned.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode+RWSE
  node_encoder_num_types: 28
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
  type: GPSModel
  loss_fun: l1
gt:
  layers: 4
  dim_hidden: 64
  n_heads: 4
  attn_dropout: 0.1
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
dgtat:
  ties: id  # this and the next: as when the scores were recorded
  rare_first: false
  layer_types: [GINE+Transformer, DGTAT+Transformer, GINE+DGTAT, DGTAT]
