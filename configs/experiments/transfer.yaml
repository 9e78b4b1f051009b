title: Configs on graphs that they were not chosen on
note: >-
  Each model's config for the first graph is trained on the second. The corrected Cornell has other
  features and labels than Texas, unlike the 2021 one.
runs: 50
set:
  dgtat.search_period: 1  # the paper's
columns:
  Cora to Citeseer: {data: cora, set: {dataset.name: CiteSeer}}
  Citeseer to Cora: {data: citeseer, set: {dataset.name: Cora}}
  Texas to Cornell-corrected:
    data: texas
    set: {dataset.name: cornell}
    release: Cornell-corrected
rows:
  MLP:
    config: configs/mlp/{data}.yaml
  GCN:
    config: configs/gcn/{data}.yaml
  DGTAT:
    config: configs/dgtat/{data}.yaml
    against: [MLP, GCN]
