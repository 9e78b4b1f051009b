title: "Table 11: ZINC"
note: >-
  Every model trains for 2000 epochs, at the size of its own config. That calls for a GPU: one of
  DGTAT's runs takes about half a day of a CPU core. A lower error is better.
runs: 10
set:
  optim.max_epoch: 2000
  optim.num_warmup_epochs: 50
columns:
  ZINC: {}
rows:
  GCN: {config: configs/gcn/zinc.yaml, paper: [0.367 ± 0.011]}
  GAT: {config: configs/gat/zinc.yaml, paper: [0.384 ± 0.007]}
  SAN: {config: configs/san/zinc.yaml, paper: [0.139 ± 0.006]}
  GT: {config: configs/gt/zinc.yaml, paper: [0.598 ± 0.049]}
  Graphormer: {config: configs/graphormer/zinc.yaml, paper: [0.122 ± 0.006]}
  K-Subgraph SAT: {config: configs/sat/zinc.yaml, paper: [0.094 ± 0.008]}
  GraphGPS: {config: configs/gps/zinc.yaml, paper: [0.070 ± 0.004]}
  DGTAT:
    config: configs/dgtat/zinc.yaml
    paper: [0.059 ± 0.004]
    against: [GCN, GAT, SAN, GT, Graphormer, K-Subgraph SAT, GraphGPS]
