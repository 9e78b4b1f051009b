# The sizes that GraphGPS uses for node tasks, in the recipe that Table 3's Transformers share on
# citation graphs. It was chosen on validation: docs/baselines.md says how.
dataset:
  format: PyG-Planetoid
  name: Cora
  task: node
  node_encoder: true
  node_encoder_name: LapPE
  node_encoder_bn: false
posenc_LapPE:
  enable: true
  model: DeepSet
  layers: 2
  dim_pe: 4
  eigen:
    max_freqs: 4
model:
  type: GPSModel
gt:
  layer_type: GCN+Transformer
  layers: 2
  dim_hidden: 64
  n_heads: 4
  dropout: 0.5
  batch_norm: false
gnn:
  act: gelu
train:
  eval_period: 5
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.005
  scheduler: none
  max_epoch: 200
  clip_grad_norm: true
dgtat:
  train:
    node_dropout: 0.5
    views: 2
    consistency: 1.0
    consistency_warmup: 100
