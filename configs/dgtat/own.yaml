# A general start for your own graphs: add `dataset.name FOLDER`. See docs/own-data.md.
dataset:
  format: CSV
  name: configs/example
  split: [0.6, 0.2, 0.2]  # drawn only if the data brings no split
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 2
  dim_hidden: 64
  dropout: 0.3
train:
  batch_size: 32
optim:
  base_lr: 0.01
  max_epoch: 300
dgtat:
  k: 3
  table:
    standardize: true
  block:
    input_dropout: 0.0  # a table has few columns, and none to spare
    root_weight: true  # for graphs whose neighbours tend to differ
  optim:
    attention_lr_factor: 0.1
  train:
    patience: 50
    select_by: loss
