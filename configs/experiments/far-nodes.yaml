title: Would sampled and virtual nodes help with more weight?
note: >-
  The shipped configs start these nodes at a low offset, and train attention slowly. Each row undoes
  one such choice, or ranks by the other structural score.
runs: 50
attention: true
columns:
  Citeseer: {data: citeseer}
  Texas: {data: texas}
rows:
  DGTAT:
    config: configs/dgtat/{data}.yaml
  offset 0:
    config: configs/dgtat/{data}.yaml
    set: {dgtat.offset: 0}
    against: [DGTAT]
  offset 0, distance score:
    config: configs/dgtat/{data}.yaml
    set: {dgtat.offset: 0, dgtat.structure_score: distance}
    against: [DGTAT, offset 0]
  attention at the full rate:
    config: configs/dgtat/{data}.yaml
    set: {dgtat.optim.attention_lr_factor: 1}
    against: [DGTAT]
