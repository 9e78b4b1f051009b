title: "Table 7: sampling"
runs: 50
attention: true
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
  without sampling:
    config: configs/paper/{data}.yaml
    set: {dgtat.sampling: false}
    in: &large  # graphs that only mini-batches can train on
      AMiner-CS: {config: configs/dgtat/aminer-cs.yaml}
      Amazon2M: {config: configs/dgtat/amazon2m.yaml}
    paper: [79.88, 73.1, 83.97, 79.15, 78.24, "-", 35.77, 54.97, 76.51]
  DGTAT:
    config: configs/paper/{data}.yaml
    in: *large
    paper: [80.71, 73.40, 85.12, 84.39, 82.14, "-", 36.43, 56.38, 78.49]
    against: [without sampling]
