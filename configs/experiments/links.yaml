title: Missing links in four graphs without features
note: >-
  configs/dgtat/links.yaml as it is: each run trains on 85% of the links and is tested on another
  10%, against as many random non-links. The graphs are those of Zhang and Chen (2018), as edge lists.
runs: 3
columns:
  Celegans: {set: {dataset.name: Links/Celegans.edgelist}}
  PB: {set: {dataset.name: Links/PB.edgelist}}
  Power: {set: {dataset.name: Links/Power.edgelist}}
  USAir: {set: {dataset.name: Links/USAir.edgelist}}
rows:
  DGTAT:
    config: configs/dgtat/links.yaml
