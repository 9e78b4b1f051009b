title: Harder graphs
note: >-
  Every model gets the structural profile and the training labels as input, but for the profile on
  Minesweeper. "Off" is DGTAT's config with GCN's fixed weights in place of all attention. The other
  rivals have their published settings, which were not tuned for these inputs.
runs: 10
set:
  dgtat.search_period: 1  # the paper's
  dgtat.stack.profile: true
  dgtat.stack.labels: true
  dgtat.stack.unlabelled_steps: 0
columns:
  USA airports: {data: airports-usa}
  Brazil airports: {data: airports-brazil}
  Squirrel: {data: squirrel-filtered}
  Minesweeper: {data: minesweeper, set: {dgtat.stack.profile: false}}
  Tolokers: {data: tolokers}
rows:
  GCN:
    config: configs/gcn/{data}.yaml
  GraphSAGE:
    config: configs/sage/{data}.yaml
  GAT:
    config: configs/gat/{data}.yaml
  SGFormer:
    config: configs/sgformer/{data}.yaml
  Polynormer:
    config: configs/polynormer/{data}.yaml
  Exphormer:
    config: configs/exphormer/{data}.yaml
  "off":
    config: configs/dgtat/{data}.yaml
    set: {model.type: dgtat_gcn}
  DGTAT:
    config: configs/dgtat/{data}.yaml
    against: ["off"]
