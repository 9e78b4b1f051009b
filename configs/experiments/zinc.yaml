title: ZINC at 250 epochs
note: >-
  At most 500,000 parameters. A control is DGTAT without sampled and virtual nodes, and sums the
  nodes in place of the virtual readout. All have the same schedule. GraphGPS, GINE+DGTAT and the
  deeper rows also share their depth, width, batches of 128 and optimiser; the other two have three
  layers and batches of 32. A lower error is better.
runs: 3
curves: true
set:
  optim.max_epoch: 250
  optim.num_warmup_epochs: 5
columns:
  ZINC: {}
rows:
  GraphGPS:
    config: configs/gps/zinc.yaml
    set: &as-deeper
      train.batch_size: 128
      train.eval_period: 5
      optim.base_lr: 0.002
      optim.weight_decay: 0.05
  GINE+DGTAT:
    config: configs/gps/zinc.yaml
    set: {<<: *as-deeper, gt.layer_type: GINE+DGTAT, gt.attn_dropout: 0,
          dgtat.ties: id, dgtat.rare_first: false}
    against: [GraphGPS]
  control:
    config: configs/dgtat/zinc.yaml
    set: {dgtat.sampling: false, dgtat.virtual_nodes: false}
  DGTAT:
    config: configs/dgtat/zinc.yaml
    against: [control]
  deeper control:
    config: configs/dgtat/zinc-deep.yaml
    set: {dgtat.sampling: false, dgtat.virtual_nodes: false}
  deeper DGTAT:
    config: configs/dgtat/zinc-deep.yaml
    against: [GraphGPS, GINE+DGTAT, deeper control]
  deeper DGTAT with dropout:  # at GRIT's rate, whose attention also carries every message
    config: configs/dgtat/zinc-deep.yaml
    set: {gt.attn_dropout: 0.2}
    against: [GraphGPS, deeper DGTAT, deeper control]
