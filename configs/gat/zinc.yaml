# Our settings, sized for a CPU and not tuned.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode
  node_encoder_num_types: 28
model:
  type: dgtat_gat
  loss_fun: l1
  graph_pooling: mean
gt:
  layers: 4
  dim_hidden: 128
  n_heads: 8
train:
  batch_size: 64
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.01
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 100
  clip_grad_norm: true
  clip_grad_norm_value: 5.0
dgtat:
  block:
    norm: batch
    act: elu
