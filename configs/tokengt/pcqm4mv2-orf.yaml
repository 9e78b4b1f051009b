# The published model with random identifiers: 60,000 steps of warm-up, a million in all.
# Schedules here count epochs. With 128 graphs in each of 8 processes, one is about 3,200 steps.
dataset:
  format: OGB
  name: PCQM4Mv2-full
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: Atom
  edge_encoder: true
  edge_encoder_name: Bond
model:
  type: dgtat_tokengt
  loss_fun: l1
gt:
  layers: 12
  dim_hidden: 768
  n_heads: 32
  attn_dropout: 0.1
train:
  batch_size: 1024
optim:
  optimizer: adamW
  base_lr: 0.0002
  weight_decay: 0.1
  scheduler: linear_with_warmup
  num_warmup_epochs: 19
  max_epoch: 317
  clip_grad_norm: true
  clip_grad_norm_value: 5.0
dgtat:
  tokengt:
    identifiers: orf
    dim_identifiers: 64
    activation_dropout: 0.1
    stochastic_depth: 0.1
