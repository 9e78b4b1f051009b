title: "Distant twins: a generated task for the sampler"
note: >-
  Each label is written only on a far node of equal structure. Chance is 25%.
  The row "off" is DGTAT's config with model.type dgtat_gcn.
runs: 50
attention: true
set:
  dgtat.search_period: 1  # the paper's
columns:
  distant-twins: {}
rows:
  "off":
    config: configs/dgtat/distant-twins.yaml
    set: {model.type: dgtat_gcn}
  without sampling:
    config: configs/dgtat/distant-twins.yaml
    set: {dgtat.sampling: false}
  published structural score:
    config: configs/dgtat/distant-twins.yaml
    set: {dgtat.structure_score: gatv2}
    against: [without sampling]
  DGTAT:
    config: configs/dgtat/distant-twins.yaml
    against: ["off", without sampling, published structural score]
