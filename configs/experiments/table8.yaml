title: "Table 8: coupled encodings"
note: The paper's three figures for coupled SE+PE equal its figures for GraphGPS in Table 3.
runs: 50
columns:
  Pubmed: {data: pubmed}
  Citeseer: {data: citeseer}
  Cora: {data: cora}
rows:
  DGTAT:
    config: configs/paper/{data}.yaml
    paper: [80.71, 73.4, 85.12]
  coupled SE+PE:
    config: configs/paper/{data}.yaml
    set: {dgtat.coupling: se_pe}
    paper: [79.94, 72.4, 82.44]
    against: [DGTAT]
  coupled SE+PE+AE:
    config: configs/paper/{data}.yaml
    set: {dgtat.coupling: se_pe_ae}
    paper: [78.96, 71.8, 82.76]
    against: [DGTAT]
