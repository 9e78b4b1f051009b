title: "Figure 3: DGTAT's parts, added in both orders"
note: >-
  Sampling comes with the first encoding, and virtual nodes come last. The paper gives this
  result only as a picture, so none of its figures is quoted.
runs: 50
columns:
  Pubmed: {data: pubmed}
  Citeseer: {data: citeseer}
  Cora: {data: cora}
rows:
  attributes only:
    config: configs/paper/{data}.yaml
    set:
      dgtat.structure: false
      dgtat.position: false
      dgtat.sampling: false
      dgtat.virtual_nodes: false
  structure first:
    config: configs/paper/{data}.yaml
    set: {dgtat.position: false, dgtat.virtual_nodes: false}
    against: [attributes only]
  position first:
    config: configs/paper/{data}.yaml
    set: {dgtat.structure: false, dgtat.virtual_nodes: false}
    against: [attributes only]
  both encodings:
    config: configs/paper/{data}.yaml
    set: {dgtat.virtual_nodes: false}
    against: [structure first, position first]
  DGTAT:
    config: configs/paper/{data}.yaml
    against: [both encodings, attributes only]
