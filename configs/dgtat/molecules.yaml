# For a table of SMILES: add `dataset.name FILE dgtat.table.label COLUMN`. See docs/own-data.md.
dataset:
  format: SMILES
  name: configs/example-molecules.csv
  task: graph
model:
  type: dgtat
gt:
  layers: 3
  n_heads: 4
  dim_hidden: 64
train:
  batch_size: 64
optim:
  optimizer: adamW
  base_lr: 0.002
  weight_decay: 1e-5
  clip_grad_norm: true
  scheduler: cosine_with_warmup
  num_warmup_epochs: 2
  max_epoch: 50
dgtat:
  k: 3
  walk_length: 10
  eigenvectors: 0
  attention_width: 16
  edge_values: true
  walk_roots: true
  predict:
    similar_rows: true
  block:
    norm: batch
    feed_forward: true
