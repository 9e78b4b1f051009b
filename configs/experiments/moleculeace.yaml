title: Six tasks of MoleculeACE, with no key set
note: >-
  Our rows come from the same runs of configs/dgtat/molecules.yaml, on the benchmark's own test rows
  (van Tilborg et al., 2022); a part of its training rows validates. The forest is the baseline that
  every run on molecules is compared with, and the network alone is DGTAT before the labels of
  similar molecules are added to its answers. The quoted figures are means of five seeds, from
  github.com/JacksonBurns/chemeleon.
runs: 3
metric: rmse
set: {dgtat.table.label: y}
columns:
  CHEMBL1871_Ki: {set: {dataset.name: MoleculeACE/CHEMBL1871_Ki.csv}}
  CHEMBL2034_Ki: {set: {dataset.name: MoleculeACE/CHEMBL2034_Ki.csv}}
  CHEMBL237_EC50: {set: {dataset.name: MoleculeACE/CHEMBL237_EC50.csv}}
  CHEMBL2835_Ki: {set: {dataset.name: MoleculeACE/CHEMBL2835_Ki.csv}}
  CHEMBL4005_Ki: {set: {dataset.name: MoleculeACE/CHEMBL4005_Ki.csv}}
  CHEMBL4203_Ki: {set: {dataset.name: MoleculeACE/CHEMBL4203_Ki.csv}}
rows:
  Chemprop:
    paper: [0.778, 0.910, 1.003, 0.594, 0.751, 0.988]
  CheMeleon:
    paper: [0.640, 0.698, 0.753, 0.431, 0.680, 0.855]
  Forest:
    config: configs/dgtat/molecules.yaml
    scores: baseline
    paper: [0.665, 0.736, 0.720, 0.393, 0.650, 0.846]
  Network alone:
    config: configs/dgtat/molecules.yaml
    scores: network
  DGTAT:
    config: configs/dgtat/molecules.yaml
    against: [Forest, Network alone]
