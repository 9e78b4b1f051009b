# Within the budget of 500,000 parameters, on the schedule that GraphGPS uses for ZINC.
# It was chosen on runs of 3 to 8 epochs, and never run to its end. In 250 epochs it overfits.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode
  node_encoder_num_types: 28
  edge_encoder: true
  edge_encoder_name: TypeDictEdge
  edge_encoder_num_types: 4
model:
  type: dgtat
  loss_fun: l1
gt:
  layers: 3
  n_heads: 4
  dim_hidden: 128
train:
  batch_size: 32
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 1e-5
  clip_grad_norm: true
  scheduler: cosine_with_warmup
  num_warmup_epochs: 50
  max_epoch: 2000
dgtat:
  k: 3
  ties: id  # this and the next: as when the settings were chosen and the scores recorded
  rare_first: false
  walk_length: 10
  eigenvectors: 0
  attention_width: 16
  edge_values: true
  walk_roots: true
  block:
    norm: batch
    feed_forward: true
