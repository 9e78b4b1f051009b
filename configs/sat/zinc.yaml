# The published k-subgraph SAT with PNA, trained for 100 epochs on a cosine schedule. Not tuned.
# The published score takes 2000, with a rate that falls as 1/√step after 5000 steps of warm-up.
# For the quicker k-subtree form: dgtat.sat.subgraphs false gt.dropout 0.3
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
  type: dgtat_sat
  loss_fun: l1
  graph_pooling: mean
gt:
  layers: 6
  dim_hidden: 64
  n_heads: 8
  dropout: 0.2
dgtat:
  sat:
    gnn: pna2
    hops: 3
    subgraphs: true
train:
  batch_size: 128
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.00001
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 100
