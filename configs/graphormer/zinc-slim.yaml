# GraphGPS's Graphormer at the published slim size, trained for 100 epochs. Not tuned.
dataset:
  format: PyG-ZINC
  name: subset
  task: graph
  task_type: regression
  node_encoder: true
  node_encoder_name: TypeDictNode+GraphormerBias
  node_encoder_num_types: 28
  node_encoder_bn: false
  edge_encoder_num_types: 4
posenc_GraphormerBias:
  enable: true
  num_spatial_types: 20
  num_in_degrees: 64
  num_out_degrees: 64
model:
  type: Graphormer
  loss_fun: l1
  graph_pooling: graph_token
graphormer:
  num_layers: 12
  embed_dim: 80
  num_heads: 8
  input_dropout: 0.1
  attention_dropout: 0.1
  mlp_dropout: 0.1
gnn:
  dim_inner: 80
  head: graphormer_graph
train:
  batch_size: 256
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.01
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 100
  clip_grad_norm: true
