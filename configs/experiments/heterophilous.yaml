title: Minesweeper and Tolokers
note: The MLP and the GCN start from DGTAT's config, which was chosen on Minesweeper.
attention: true
runs: 50
columns:
  Minesweeper: {data: minesweeper}
  Tolokers: {data: tolokers}
rows:
  MLP:
    config: configs/dgtat/{data}.yaml
    set: {model.type: dgtat_mlp}
    search: rates
  GCN:
    config: configs/dgtat/{data}.yaml
    set: {model.type: dgtat_gcn}
    search: rates
  DGTAT:
    config: configs/dgtat/{data}.yaml
    against: [MLP, GCN]
