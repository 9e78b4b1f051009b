title: TokenGT's node identifiers
note: >-
  TokenGT published this ablation on PCQM4Mv2, and no figure for ZINC. A run of 100 epochs takes
  over an hour of a CPU core. The brief runs have two layers, batches of 32 and no warm-up, and show only
  who starts best. Laplacian identifiers have our matched start, but in the last row. A lower error is better.
runs: 10
columns:
  ZINC: {}
  ZINC, 8 epochs:
    set: {gt.layers: 2, train.batch_size: 32, optim.max_epoch: 8, optim.num_warmup_epochs: 0}
rows:
  no identifiers:
    config: configs/tokengt/zinc-none.yaml
  orthogonal random:
    config: configs/tokengt/zinc-orf.yaml
    against: [no identifiers]
  Laplacian:
    config: configs/tokengt/zinc.yaml
    against: [no identifiers, orthogonal random]
  Laplacian with Performer:
    config: configs/tokengt/zinc.yaml
    set: {dgtat.tokengt.attention: performer}
    against: [Laplacian]
  Laplacian from the published start:
    in: {"ZINC, 8 epochs": {config: configs/tokengt/zinc.yaml}}
    set: {dgtat.tokengt.matched_start: false, dgtat.tokengt.identifier_dropout: 0.1}
    against: [no identifiers]
