title: "Table 10: measured growth"
note: >-
  Generated graphs with hubs, each four times the last, so linear cost grows 4 times and quadratic
  cost 16 times. Every model has two layers of width 64. For n nodes the paper states linear cost
  for GCNII, GAT and NAGphormer, and n² for GT, Graphormer, GraphGPS and DGTAT. Our GT attends over
  neighbours only. Run this alone on an idle machine.
runs: 3
measure: seconds_per_epoch
set:
  dgtat.search_period: 1  # the paper's
  dataset.format: Generated
  dgtat.normalize_features: false
  dgtat.rotate_splits: false
  dgtat.train.node_dropout: 0
  dgtat.train.views: 1
  dgtat.train.consistency: 0
  dgtat.train.consistency_warmup: 0
  gt.layers: 2
  gt.dim_hidden: 64
  optim.max_epoch: 3
  optim.num_warmup_epochs: 0
  train.eval_period: 3
columns:
  1,000 nodes: {set: {dataset.name: hubs-1000}}
  4,000 nodes: {set: {dataset.name: hubs-4000}}
  16,000 nodes: {set: {dataset.name: hubs-16000}}
rows:
  GCNII: {config: configs/gcnii/cora.yaml}
  GAT: {config: configs/gat/cora.yaml}
  GT: {config: configs/gt/cora.yaml}
  Graphormer: {config: configs/graphormer/cora.yaml}
  GraphGPS: {config: configs/gps/cora.yaml}
  NAGphormer:  # timed as published, without input dropout
    config: configs/nagphormer/cora.yaml
    set: {dgtat.nagphormer.input_dropout: 0, dgtat.train.patience: 50}
  DGTAT:
    config: configs/gat/cora.yaml
    set: {model.type: dgtat, dgtat.ties: id, dgtat.rare_first: false}
