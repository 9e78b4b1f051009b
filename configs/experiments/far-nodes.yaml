title: Do sampled and virtual nodes pay?
note: >-
  The control is the same config, with the same inputs, without sampled and virtual nodes. On ZINC it
  sums the nodes in place of the virtual readout, both rows have eight epochs, and lower is better.
runs: 10
attention: true
set:
  dgtat.search_period: 1  # the paper's
columns:
  USA airports: {data: airports-usa}
  Brazil airports: {data: airports-brazil}
  Squirrel: {data: squirrel-filtered}
  Minesweeper: {data: minesweeper}
  Tolokers: {data: tolokers}
  Actor: {data: actor}
  Texas: {data: texas}
  Cora: {data: cora}
  ZINC: {data: zinc, set: {optim.max_epoch: 8, optim.num_warmup_epochs: 0}}
rows:
  control:
    config: configs/dgtat/{data}.yaml
    set: {dgtat.sampling: false, dgtat.virtual_nodes: false}
  DGTAT:
    config: configs/dgtat/{data}.yaml
    against: [control]
