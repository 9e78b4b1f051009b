# The published fine-tuning of pcqm4mv2.yaml's result with Performer attention: 200,000 steps.
# Schedules here count epochs. With 128 graphs in each of 8 processes, one is about 3,200 steps.
# The published warm-up is a third of an epoch, and is left out.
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
train:
  batch_size: 1024
optim:
  optimizer: adamW
  base_lr: 0.0002
  weight_decay: 0.1
  scheduler: cosine_with_warmup
  num_warmup_epochs: 0
  max_epoch: 63
  clip_grad_norm: true
  clip_grad_norm_value: 5.0
dgtat:
  tokengt:
    start_from: results/pcqm4mv2/0/ckpt/best.ckpt
    identifiers: laplacian
    dim_identifiers: 16
    attention: performer
    redraw_every: 100
    activation_dropout: 0.1
