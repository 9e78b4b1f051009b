# TokenGT was published for whole graphs only. Our settings, not tuned.
dataset:
  format: PyG-Actor
  name: none
  task: node
model:
  type: dgtat_tokengt
gt:
  layers: 2
  dim_hidden: 64
  n_heads: 4
  dropout: 0.2
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.01
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
  clip_grad_norm: true
  clip_grad_norm_value: 5.0
dgtat:
  undirected: true
  rotate_splits: true
  tokengt:
    identifiers: laplacian
    attention: performer
    dim_feed_forward: 128
