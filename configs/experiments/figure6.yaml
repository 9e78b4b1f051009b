title: "Figure 6: smoothness against depth"
note: >-
  The mean of half the distance between two nodes' unit states after the last layer, for a model
  trained at each depth; 0 means that all nodes are alike. Residuals alone can hold it up, so DGTAT
  also runs in GT's block and recipe. The paper's curves are only a picture.
runs: 50
measure: smoothness
sweep:
  key: gt.layers
  values: [1, 2, 4, 8, 16]
columns:
  Pubmed: {data: pubmed}
  Citeseer: {data: citeseer}
  Cora: {data: cora}
rows:
  GT:
    config: configs/gt/{data}.yaml
  DGTAT in GT's block:
    config: configs/gt/{data}.yaml
    set: {model.type: dgtat}
    against: [GT]
  DGTAT:
    config: configs/dgtat/{data}.yaml
    against: [GT]
