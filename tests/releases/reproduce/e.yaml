title: Stored by release 0.2.0
runs: 1
columns: {demo: {}}
rows:
  MLP: {config: base.yaml, set: {model.type: dgtat_mlp}}
  DGTAT: {config: base.yaml, set: {model.type: dgtat}}
