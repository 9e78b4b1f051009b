# NAGphormer's published layer, but narrower, in the recipe that Table 3's Transformers share on
# heterophilous graphs. It was chosen on validation: docs/baselines.md says how.
dataset:
  format: PyG-Actor
  name: none
  task: node
model:
  type: dgtat_nagphormer
gt:
  layers: 1
  dim_hidden: 64
  n_heads: 8
  dropout: 0.5
  attn_dropout: 0.1
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.005
  scheduler: none
  max_epoch: 200
dgtat:
  undirected: true
  rotate_splits: true
  nagphormer:
    hops: 3
    eigenvectors: 3
  train:
    patience: 50
