# NAGphormer's published layer, but narrower, in the recipe that Table 3's Transformers share on
# citation graphs, with a stronger consistency loss. Chosen on validation: docs/baselines.md says how.
dataset:
  format: PyG-Planetoid
  name: CiteSeer
  task: node
model:
  type: dgtat_nagphormer
gt:
  layers: 1
  dim_hidden: 64
  n_heads: 8
  dropout: 0.5
  attn_dropout: 0.1
train:
  eval_period: 5
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.005
  scheduler: none
  max_epoch: 200
dgtat:
  nagphormer:
    hops: 3
    eigenvectors: 3
    input_dropout: 0.5
  train:
    patience: 100
    node_dropout: 0.5
    views: 2
    consistency: 4.0
    consistency_warmup: 100
