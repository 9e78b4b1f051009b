# Our settings, sized for a CPU and not tuned.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode
  node_encoder_num_types: 28
  edge_encoder: true
  edge_encoder_name: TypeDictEdge
  edge_encoder_num_types: 4
model:
  type: dgtat_tokengt
  loss_fun: l1
gt:
  layers: 4
  dim_hidden: 64
  n_heads: 4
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
  tokengt:
    identifiers: laplacian
    dim_identifiers: 16
    matched_start: true
    dim_feed_forward: 128
