title: Minesweeper and Tolokers
note: All three models start from DGTAT's config, and get the same budget of trials.
runs: 50
columns:
  Minesweeper: {data: minesweeper}
  Tolokers: {data: tolokers}
rows:
  MLP:
    config: configs/dgtat/{data}.yaml
    set: {model.type: dgtat_mlp}
    search: wide
  GCN:
    config: configs/dgtat/{data}.yaml
    set: {model.type: dgtat_gcn}
    search: wide
  DGTAT:
    config: configs/dgtat/{data}.yaml
    search: wide
    against: [MLP, GCN]
