title: What a Transformer needs on twenty labels a class
note: >-
  Each row of GT adds one thing to the row above, and the last is its shipped config. Graphormer
  has that recipe in all its rows, which differ in the start of its bias.
runs: 10
measure: validation
columns:
  Cora: {data: cora}
  Citeseer: {data: citeseer}
rows:
  GCN:
    config: configs/gcn/{data}.yaml
  GT with dropout and the GCN's weight decay:
    config: configs/gt/{data}.yaml
    set:
      <<: &one-view {dgtat.train.views: 1, dgtat.train.consistency: 0}
      dgtat.train.node_dropout: 0
      optim.weight_decay: 0.0005
  and ten times that decay:
    config: configs/gt/{data}.yaml
    set: {<<: *one-view, dgtat.train.node_dropout: 0}
    against: [GT with dropout and the GCN's weight decay]
  and node dropping:
    config: configs/gt/{data}.yaml
    set: *one-view
    against: [and ten times that decay]
  and the consistency loss:
    config: configs/gt/{data}.yaml
    against: [and node dropping]
  Graphormer from a flat bias:
    in: {Cora: {config: configs/graphormer/cora.yaml}}
    set: {dgtat.graphormer.distance_slope: 0}
  and from one that falls with distance:
    config: configs/graphormer/{data}.yaml
    set: &as-on-cora
      dgtat.graphormer.distance_slope: 3
      dgtat.graphormer.degrees: 64
      dgtat.graphormer.input_dropout: 0
    against: [Graphormer from a flat bias]
  and from one twice as steep:
    in: {Citeseer: {config: configs/graphormer/citeseer.yaml}}
    set: {<<: *as-on-cora, dgtat.graphormer.distance_slope: 6}
    against: [and from one that falls with distance]
