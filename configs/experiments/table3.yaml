title: "Table 3: node classification"
note: >-
  The paper does not name its release of Cornell; its figures stand beside the 2021 one, which most
  published work uses. "Plain DGTAT" is the published model alone, and "DGTAT" adds other models'
  training recipes. The row "off" is that recipe without attention, sampler, virtual nodes and eigenvectors.
  On Actor, GraphGPS stops after 50 epochs without a better
  score. The first lines of each config say whether it was tuned, and at what budget.
runs: 50
set:
  dgtat.search_period: 1  # the paper's
columns:
  Pubmed: {data: pubmed}
  Citeseer: {data: citeseer}
  Cora: {data: cora}
  Texas: {data: texas}
  Cornell-2021: {data: cornell, release: Cornell-2021}
  Cornell-corrected: {data: cornell, release: Cornell-corrected}
  Actor: {data: actor}
rows:
  GCNII:
    config: configs/gcnii/{data}.yaml
    paper: [80.06 ± 0.7, 73.20 ± 0.8, 85.24 ± 0.6, 78.45 ± 6.7, 77.32 ± 7.5, "-", 35.57 ± 0.8]
  GAT:
    config: configs/gat/{data}.yaml
    paper: [78.96 ± 0.4, 71.80 ± 0.6, 83.76 ± 0.5, 60.44 ± 6.0, 58.22 ± 4.0, "-", 30.28 ± 0.9]
  GATv2:
    config: configs/gatv2/{data}.yaml
    paper: [79.22 ± 0.3, 72.10 ± 1.0, 83.95 ± 0.5, 60.28 ± 7.0, 58.41 ± 3.9, "-", 30.13 ± 0.9]
  GT:
    config: configs/gt/{data}.yaml
    paper: [79.08 ± 0.4, 70.10 ± 0.8, 82.22 ± 0.6, 84.18 ± 5.4, 80.16 ± 5.1, "-", 36.17 ± 0.8]
  Graphormer:
    config: configs/graphormer/{data}.yaml
    in:
      Pubmed: {config: configs/graphormer/cora.yaml, set: {dataset.name: PubMed}}
    paper: [OOM, 72.40 ± 0.7, 82.31 ± 0.6, 84.27 ± 5.8, 80.00 ± 4.9, "-", OOM]
  GraphGPS:
    config: configs/gps/{data}.yaml
    in: {Actor: {set: {dgtat.train.patience: 50}}}  # its best epochs come early, and each is dear
    paper: [79.94 ± 0.3, 72.40 ± 0.6, 82.44 ± 0.6, 82.21 ± 6.9, 80.06 ± 5.1, "-", 35.85 ± 0.9]
  NAGphormer:
    config: configs/nagphormer/{data}.yaml
    paper: [80.57 ± 0.3, 72.80 ± 0.8, 84.20 ± 0.5, 80.12 ± 5.5, 79.89 ± 7.1, "-", 36.37 ± 1.0]
  MLP:
    config: configs/mlp/{data}.yaml
  plain DGTAT:
    config: configs/paper/{data}.yaml
  "off":
    config: configs/dgtat/{data}.yaml
    set: {model.type: dgtat_gcn}
  DGTAT:
    config: configs/dgtat/{data}.yaml
    paper: [80.71 ± 0.4, 73.40 ± 0.6, 85.12 ± 0.4, 84.39 ± 5.1, 82.14 ± 6.0, "-", 36.43 ± 0.9]
    against: [GCNII, GAT, GATv2, GT, Graphormer, GraphGPS, NAGphormer, MLP, plain DGTAT, "off"]
