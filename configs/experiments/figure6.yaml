title: "Figure 6: smoothness against depth"
note: >-
  The mean of half the distance between two nodes' unit states after the last layer, for a model
  trained at each depth; 0 means that all nodes are alike. Residuals alone can hold it up, so DGTAT
  also runs in GT's block. Those two rows train without the regularisers of GT's config, which
  themselves draw predictions together. The paper's curves are only a picture.
runs: 50
measure: smoothness
sweep:
  key: gt.layers
  values: [1, 2, 4, 8, 16]
set:
  dgtat.search_period: 1  # the paper's
columns:
  Pubmed: {data: pubmed}
  Citeseer: {data: citeseer}
  Cora: {data: cora}
rows:
  GT:
    config: configs/gt/{data}.yaml
    set: &plain
      optim.base_lr: 0.005
      optim.weight_decay: 0.0005
      optim.max_epoch: 500
      train.eval_period: 1
      dgtat.train.node_dropout: 0
      dgtat.train.views: 1
      dgtat.train.consistency: 0
      dgtat.train.consistency_warmup: 0
  DGTAT in GT's block:
    config: configs/gt/{data}.yaml
    set: {<<: *plain, model.type: dgtat, dgtat.ties: id, dgtat.rare_first: false}
    against: [GT]
  DGTAT:
    config: configs/dgtat/{data}.yaml
    against: [GT]
