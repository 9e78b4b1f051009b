title: The ablations of Tables 5, 7 and 8, with gated channels
note: >-
  The paper's tables use one softmax. These configs have gated channels, and the structural profile
  and the training labels as input. They have no eigenvectors, and those of the airports no s, so
  the coupled rows are compared with a decoupled one that has both. No row had tuning of its own.
runs: 10
set:
  dgtat.search_period: 1  # the paper's
columns:
  USA airports: {data: airports-usa}
  Brazil airports: {data: airports-brazil}
  Squirrel: {data: squirrel-filtered}
rows:
  DGTAT:
    config: configs/dgtat/{data}.yaml
  fixed encodings:
    config: configs/dgtat/{data}.yaml
    set: {dgtat.learnable: false}
    against: [DGTAT]
  without sampling:
    config: configs/dgtat/{data}.yaml
    set: {dgtat.sampling: false}
    against: [DGTAT]
  all encodings:
    config: configs/dgtat/{data}.yaml
    set: &all {dgtat.structure: true, dgtat.eigenvectors: 3}
    against: [DGTAT]
  coupled SE+PE:
    config: configs/dgtat/{data}.yaml
    set: {<<: *all, dgtat.coupling: se_pe}
    against: [all encodings]
  coupled SE+PE+AE:
    config: configs/dgtat/{data}.yaml
    set: {<<: *all, dgtat.coupling: se_pe_ae}
    against: [all encodings]
