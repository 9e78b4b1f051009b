title: "Figure 5: small graphs that only the decoupled model tells apart"
note: >-
  The task is to tell the cube from Wagner's graph, so chance is 50%. At K = 3 their RWSE and RRWP
  are equal and their Jaccard scores are not. The coupled model has no Jaccard score. The other two
  columns give both models an encoding that differs between the graphs. The paper has a drawing.
runs: 50
set:
  dgtat.search_period: 1  # the paper's
columns:
  no eigenvectors: {}
  longer walks: {set: {dgtat.walk_length: 5}}
  eigenvectors: {set: {dgtat.eigenvectors: 3}}
rows:
  coupled SE+PE:
    config: configs/dgtat/cube-or-wagner.yaml
    set: {dgtat.coupling: se_pe}
  DGTAT:
    config: configs/dgtat/cube-or-wagner.yaml
    against: [coupled SE+PE]
