title: "CSL: graphs that 1-WL cannot tell apart"
note: >-
  Ten classes, so chance is 10%. The runs go round the five folds.
  The row "off" is DGTAT's config with model.type dgtat_gcn.
runs: 50
columns:
  CSL: {}
rows:
  GCN:
    config: configs/gcn/csl.yaml
  "off":
    config: configs/dgtat/csl.yaml
    set: {model.type: dgtat_gcn}
  DGTAT:
    config: configs/dgtat/csl.yaml
    against: [GCN, "off"]
