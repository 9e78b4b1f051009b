title: "Table 5: learnable encodings"
runs: 50
columns:
  Pubmed: {data: pubmed}
  Citeseer: {data: citeseer}
  Cora: {data: cora}
  Texas: {data: texas}
  Cornell-2021: {data: cornell, release: Cornell-2021}
  Cornell-corrected: {data: cornell, release: Cornell-corrected}
  Actor: {data: actor}
  AMiner-CS: {data: aminer-cs}
  Amazon2M: {data: amazon2m}
rows:
  fixed encodings:
    config: configs/paper/{data}.yaml
    set: {dgtat.learnable: false}
    in: &large  # graphs that only mini-batches can train on
      AMiner-CS: {config: configs/dgtat/aminer-cs.yaml}
      Amazon2M: {config: configs/dgtat/amazon2m.yaml}
    paper: [80.03, 72.60, 84.37, 84.17, 80.21, "-", 36.29, 56.17, 76.84]
  DGTAT:
    config: configs/paper/{data}.yaml
    in: *large
    paper: [80.71, 73.40, 85.12, 84.39, 82.14, "-", 36.43, 56.38, 78.49]
    against: [fixed encodings]
