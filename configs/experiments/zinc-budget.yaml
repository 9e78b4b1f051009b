title: ZINC at an equal budget
note: >-
  At most 500,000 parameters, but for SAT, which keeps its published size, and about the CPU time of six of GraphGPS's epochs: each row has its
  own number of epochs, and s/run shows how near the times are. So short a budget shows who starts
  best, and Table 11 who ends best. A lower error is better.
runs: 10
set:
  optim.num_warmup_epochs: 0
  train.batch_size: 32
columns:
  ZINC: {}
rows:
  GraphGPS:
    config: configs/gps/zinc.yaml
    set: {optim.max_epoch: 6}
  GRIT:
    config: configs/grit/zinc.yaml
    set: {optim.max_epoch: 2}
  TokenGT:
    config: configs/tokengt/zinc.yaml
    set: {optim.max_epoch: 3, gt.layers: 6, gt.dim_hidden: 96, dgtat.tokengt.dim_feed_forward: 192}
  SAN:
    config: configs/san/zinc.yaml
    set: {optim.max_epoch: 1}
  K-Subtree SAT:
    config: configs/sat/zinc.yaml
    set: {optim.max_epoch: 3, dgtat.sat.subgraphs: false, gt.dropout: 0.3}
  GINE+DGTAT:
    config: configs/gps/zinc.yaml
    set: {optim.max_epoch: 5, gt.layer_type: GINE+DGTAT, gt.attn_dropout: 0,
          dgtat.ties: id, dgtat.rare_first: false}
    against: [GraphGPS]
  DGTAT:
    config: configs/dgtat/zinc.yaml
    set: {optim.max_epoch: 8}
    against: [GraphGPS, GRIT, TokenGT, GINE+DGTAT]
