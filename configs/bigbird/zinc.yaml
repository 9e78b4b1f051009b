# BigBird alone, which sees the edges only through the eigenvectors. Our settings, not tuned.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode+LapPE
  node_encoder_num_types: 28
  node_encoder_bn: false
posenc_LapPE:
  enable: true
  model: DeepSet
  dim_pe: 8
  layers: 2
model:
  type: BigBird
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
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.00001
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 100
  clip_grad_norm: true
