title: "Table 4: node classification on large graphs"
note: The row "off" is DGTAT's config with model.type dgtat_gcn.
runs: 50
columns:
  AMiner-CS: {data: aminer-cs}
  Amazon2M: {data: amazon2m}
rows:
  GraphSAINT:
    config: configs/graphsaint/{data}.yaml
    paper: [51.91 ± 0.20, 75.20 ± 0.18]
  GRAND+:
    config: configs/grandplus/{data}.yaml
    paper: [54.76 ± 0.23, 75.83 ± 0.21]
  NAGphormer:
    config: configs/nagphormer/{data}.yaml
    paper: [56.21 ± 0.42, 77.43 ± 0.24]
  "off":
    config: configs/dgtat/{data}.yaml
    set: {model.type: dgtat_gcn}
  DGTAT:
    config: configs/dgtat/{data}.yaml
    paper: [56.38 ± 0.51, 78.49 ± 0.29]
    against: [GraphSAINT, GRAND+, NAGphormer, "off"]
