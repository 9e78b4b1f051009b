title: Missing citations
note: >-
  configs/dgtat/links.yaml on 70% of the links, tested on another 20% against as many random
  non-links. Both models have the pair head, and choose among the same recipes.
runs: 3
set: {dataset.format: PyG-Planetoid, dataset.split: [0.7, 0.1, 0.2], metric_best: hits@100}
columns:
  Cora: {set: {dataset.name: Cora}}
  CiteSeer: {set: {dataset.name: CiteSeer}}
rows:
  GCN:
    config: configs/dgtat/links.yaml
    set: {model.type: dgtat_gcn}
  DGTAT:
    config: configs/dgtat/links.yaml
    against: [GCN]
