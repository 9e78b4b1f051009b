title: One config for any graph
note: >-
  Every model runs configs/dgtat/own.yaml as it is, with the same inputs, and chooses among the same
  recipes on each run's validation nodes.
runs: 10
set: {dgtat.rotate_splits: true, dgtat.undirected: true}
columns:
  Cora: {set: {dataset.format: PyG-Planetoid, dataset.name: Cora}}
  Actor: {set: {dataset.format: PyG-Actor, dataset.name: none}}
  Texas: {set: {dataset.format: PyG-WebKB, dataset.name: texas}}
  Squirrel: {set: {dataset.format: Heterophilous, dataset.name: squirrel-filtered}}
  USA airports: {set: {dataset.format: PyG-Airports, dataset.name: usa}}
rows:
  MLP:
    config: configs/dgtat/own.yaml
    set: {model.type: dgtat_mlp}
  GCN:
    config: configs/dgtat/own.yaml
    set: {model.type: dgtat_gcn}
  GraphSAGE:
    config: configs/dgtat/own.yaml
    set: {model.type: dgtat_sage}
  DGTAT:
    config: configs/dgtat/own.yaml
    against: [MLP, GCN, GraphSAGE]
