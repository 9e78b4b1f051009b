title: ZINC at an equal budget
note: >-
  At most 500,000 parameters and 100 epochs in batches of 32. The epochs are equal and the times
  are not: see s/run. A lower error is better.
runs: 10
set:
  optim.max_epoch: 100
  optim.num_warmup_epochs: 5
  train.batch_size: 32
quick:
  dataset.split_mode: fixed
  dataset.split: [128, 32, 32]
columns:
  ZINC: {}
rows:
  GraphGPS:
    config: configs/gps/zinc.yaml
  GRIT:
    config: configs/grit/zinc.yaml
  TokenGT:
    config: configs/tokengt/zinc.yaml
    set: {gt.layers: 6, gt.dim_hidden: 96, dgtat.tokengt.dim_feed_forward: 192}
  GINE+DGTAT:
    config: configs/gps/zinc.yaml
    set: {gt.layer_type: GINE+DGTAT, gt.attn_dropout: 0}
    against: [GraphGPS]
  DGTAT:
    config: configs/dgtat/zinc.yaml
    against: [GraphGPS, GRIT, TokenGT, GINE+DGTAT]
