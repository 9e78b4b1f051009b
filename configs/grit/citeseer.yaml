# Our settings, not tuned: GRIT publishes none for this data.
# Attention reaches two hops here, because GRIT keeps a state for every pair that it attends over.
dataset:
  format: PyG-Planetoid
  name: CiteSeer
  task: node
  node_encoder: true
  node_encoder_name: LinearNode
  node_encoder_bn: false
posenc_RRWP:
  enable: true
  ksteps: 3
model:
  type: GritTransformer
gt:
  layers: 2
  dim_hidden: 32
  n_heads: 4
  dropout: 0.2
  attn_dropout: 0.2
  attn:
    full_attn: false
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.00001
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
  clip_grad_norm: true
dgtat:
  normalize_features: true
