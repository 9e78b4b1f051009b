# The sizes that GraphGPS uses for node tasks.
# Tuned on validation alone, over the space 'scales': 6 trials of 1 run(s) each.
# Trial 4 won, with a mean validation accuracy of 0.6940.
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
  dropout: 0.2
  batch_norm: false
gnn:
  act: gelu
optim:
  optimizer: adamW
  base_lr: 0.005
  weight_decay: 1.0e-05
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
  clip_grad_norm: true
dgtat:
  normalize_features: true
