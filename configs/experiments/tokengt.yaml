title: TokenGT's node identifiers
note: >-
  TokenGT published this ablation on PCQM4Mv2, and no figure for ZINC. A run of 100 epochs takes
  hours of a CPU core, so this calls for a GPU. A lower error is better.
runs: 10
columns:
  ZINC: {}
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
