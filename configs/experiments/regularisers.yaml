title: Input dropout and a stronger consistency loss
note: >-
  For the baselines that the shared recipe leaves short of the paper. "Plain" has a consistency loss of
  weight 1, and no input dropout but in GT. Each other row changes the row above it, and a
  model's last row is its shipped config.
runs: 3
measure: validation
columns:
  Cora: {data: cora}
  Citeseer: {data: citeseer}
  Pubmed: {data: pubmed}
rows:
  plain NAGphormer:
    in: &small-graphs
      Cora: {config: configs/nagphormer/cora.yaml}
      Citeseer: {config: configs/nagphormer/citeseer.yaml}
    set: {dgtat.nagphormer.input_dropout: 0, dgtat.train.consistency: 1}
  NAGphormer with input dropout:
    in: *small-graphs
    set: {dgtat.train.consistency: 1}
    against: [plain NAGphormer]
  NAGphormer with weight 4 too:
    config: configs/nagphormer/{data}.yaml
    against: [plain NAGphormer, NAGphormer with input dropout]
  plain Graphormer:
    in: &graphormer {Citeseer: {config: configs/graphormer/citeseer.yaml}}
    set: &plain
      dgtat.graphormer.distance_slope: 3
      dgtat.graphormer.degrees: 64
      dgtat.graphormer.input_dropout: 0
  Graphormer with both:
    in: *graphormer
    set: &both {<<: *plain, dgtat.graphormer.input_dropout: 0.5, dgtat.train.consistency: 4}
    against: [plain Graphormer]
  Graphormer without degrees too:
    in: *graphormer
    set: {<<: *both, dgtat.graphormer.degrees: 1}
    against: [Graphormer with both]
  Graphormer with weight 1 again, and twice the slope:
    in: *graphormer
    against: [plain Graphormer]
  plain GT:
    in: &gt {Pubmed: {config: configs/gt/pubmed.yaml}}
    set: {dgtat.train.consistency: 1}
  GT with weight 4:
    in: *gt
    against: [plain GT]
