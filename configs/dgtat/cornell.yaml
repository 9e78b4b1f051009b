# DGTAT with FSGNN's gated readout. `--repeat 10` covers the ten splits.
# The winner of `dgtat tune --space small` on Texas, whose features and labels the 2021 copy shares.
dataset:
  format: PyG-WebKB
  name: cornell
  task: node
model:
  type: dgtat
gt:
  layers: 2
  n_heads: 1
  dim_hidden: 64
optim:
  base_lr: 0.05
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 500
dgtat:
  k: 3
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  normalize_features: true
  undirected: true
  rotate_splits: true
  offset: -3.0
  block:
    output_dropout: 0.5
    self_loops: false
    residual: none
    act: none
    readout: gated
  optim:
    attention_lr_factor: 0.01
    attention_weight_decay: 0.01
  train:
    patience: 40
    select_by: loss
