# The published equations within the published grid, which has 405 points. With `--trials 405`
# every one is tried. The config gives only the data and K: nothing of our recipe stays.
trials: 60
runs: 3
keep: [dataset, model, metric_best, dgtat.k, dgtat.undirected, dgtat.rotate_splits]
# What the paper leaves unsaid.
set:
  gt.n_heads: 1
  optim.optimizer: adam
  optim.scheduler: none
  optim.max_epoch: 2000
  dgtat.train.patience: 100
  dgtat.train.select_by: loss
  dgtat.structure_score: gatv2
  dgtat.offset: 0
  dgtat.ties: id
  dgtat.rare_first: false
  dgtat.search_period: 1
  dgtat.block.residual: none
groups:
  the grid:
    choose:
      gt.layers: [1, 2, 3, 4, 5]
      gt.dim_hidden: [64, 128, 256]
      optim.base_lr: [1e-3, 5e-4, 1e-4]
      optim.weight_decay: [1e-4, 5e-5, 1e-5]
      gt.dropout: [0.1, 0.3, 0.6]
