dataset:
  format: CSV
  name: shop
  split:
  - 0.6
  - 0.2
  - 0.2
dgtat:
  attention_width: 4
  eigenvectors: 0
  stack:
    labels: true
  table:
    standardize: true
gt:
  dim_hidden: 8
  layers: 2
  n_heads: 2
num_threads: 1
optim:
  base_lr: 0.05
  max_epoch: 6
out_dir: runs
