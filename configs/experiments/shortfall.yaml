title: Why three Transformers fall short of the paper
note: >-
  Each changed row was picked from three to six that were tried on validation, so it is somewhat
  optimistic. No test score was read.
runs: 10
measure: validation
columns:
  Cora: {}
  Texas: {}
rows:
  GCN:
    in: {Cora: {config: configs/gcn/cora.yaml}}
  GT:
    in: &gt {Cora: {config: configs/gt/cora.yaml}}
  GT with self-loops and no BatchNorm:
    in: *gt
    set: {dgtat.block.self_loops: true, dgtat.block.norm: none}
    against: [GT]
  GT with more dropout and weight decay:
    in: *gt
    set: {gt.dropout: 0.8, optim.weight_decay: 0.005}
    against: [GT]
  GraphGPS:
    in: &gps {Cora: {config: configs/gps/cora.yaml}}
  GraphGPS without its Transformer:
    in: *gps
    set: {gt.layer_type: GCN+None}
    against: [GraphGPS]
  MLP:
    in: {Texas: {config: configs/mlp/texas.yaml}}
  NAGphormer:
    in: &nagphormer {Texas: {config: configs/nagphormer/texas.yaml}}
  NAGphormer, narrow and regularised:
    in: *nagphormer
    set:
      gt.dim_hidden: 64
      gt.dropout: 0.5
      optim.optimizer: adam
      optim.base_lr: 0.01
      optim.weight_decay: 0.005
      optim.num_warmup_epochs: 0
      optim.max_epoch: 150
    against: [NAGphormer]
