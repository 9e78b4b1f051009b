title: Table 3's heterophilous graphs after an equal search
note: >-
  Every search starts from the config of Table 3, which is its first trial. Those configs had unequal
  tuning before. Actor has 2,432 validation nodes and the others 59, so its trials have one run.
  "Own token" is our variant, whose head does not read the hops. Its rate of input dropout was chosen in
  eight further trials.
runs: 10
set:
  dgtat.search_period: 1  # the paper's
columns:
  Texas: {data: texas, search: shared}
  Cornell-2021: {data: cornell, release: Cornell-2021, search: shared}
  Actor: {data: actor, search: shared, trial_runs: 1}
rows:
  GCNII:
    config: configs/gcnii/{data}.yaml
    paper: [78.45 ± 6.7, 77.32 ± 7.5, 35.57 ± 0.8]
  GAT:
    config: configs/gat/{data}.yaml
    paper: [60.44 ± 6.0, 58.22 ± 4.0, 30.28 ± 0.9]
  GATv2:
    config: configs/gatv2/{data}.yaml
    paper: [60.28 ± 7.0, 58.41 ± 3.9, 30.13 ± 0.9]
  GT:
    config: configs/gt/{data}.yaml
    paper: [84.18 ± 5.4, 80.16 ± 5.1, 36.17 ± 0.8]
  Graphormer:
    config: configs/graphormer/{data}.yaml
    paper: [84.27 ± 5.8, 80.00 ± 4.9, OOM]
  GraphGPS:
    config: configs/gps/{data}.yaml
    paper: [82.21 ± 6.9, 80.06 ± 5.1, 35.85 ± 0.9]
  NAGphormer:
    config: configs/nagphormer/{data}.yaml
    paper: [80.12 ± 5.5, 79.89 ± 7.1, 36.37 ± 1.0]
  NAGphormer, own token:
    config: configs/nagphormer/{data}.yaml
    set: {dgtat.nagphormer.hop_readout: false}
    against: [NAGphormer]
  NAGphormer, own token and input dropout:
    in: {Actor: {config: configs/nagphormer/actor.yaml}}
    set: {dgtat.nagphormer.hop_readout: false, dgtat.nagphormer.input_dropout: 0.3}
    against: ["NAGphormer, own token"]
  MLP:
    config: configs/mlp/{data}.yaml
  DGTAT:
    config: configs/dgtat/{data}.yaml
    paper: [84.39 ± 5.1, 82.14 ± 6.0, 36.43 ± 0.9]
    against: [GCNII, GAT, GATv2, GT, Graphormer, GraphGPS, NAGphormer, MLP]
