title: The Python classes, with default arguments
note: >-
  Two layers of 64 in the loop of PyG's tutorials: Adam at a rate of 0.01 with a weight decay of
  0.0005, for 200 epochs. The first of two single layers has four heads, and dropout of 0.5 follows it.
  "Scaled" features have rows that sum to 1, as after PyG's NormalizeFeatures.
runs: 5
set:
  dataset.format: PyG-Planetoid
  model.type: dgtat_textbook
  gt.dim_hidden: 64
  optim.optimizer: adam
  optim.base_lr: 0.01
  optim.weight_decay: 5e-4
  optim.scheduler: none
  optim.max_epoch: 200
  dgtat.rotate_splits: true
  dgtat.undirected: true
columns:
  Cora: {set: {dataset.name: Cora}}
  Cora, scaled: {set: {dataset.name: Cora, dgtat.normalize_features: true}}
  Citeseer: {set: {dataset.name: CiteSeer}}
  Citeseer, scaled: {set: {dataset.name: CiteSeer, dgtat.normalize_features: true}}
  Texas: {set: {dataset.format: PyG-WebKB, dataset.name: texas}}
  Actor: {set: {dataset.format: PyG-Actor, dataset.name: none}}
rows:
  GATConv:
    set: {dgtat.textbook.module: GATConv, gt.n_heads: 4}
  DGTATConv:
    set: {dgtat.textbook.module: DGTATConv, gt.n_heads: 4}
    against: [GATConv]
  DGTAT:
    set: {dgtat.textbook.module: DGTAT}
    against: [GATConv]
