title: Two of OGB's sets of molecules
note: >-
  The configs for a table of SMILES, as they are, on OGB's scaffold splits. None had a search.
  GraphGPS is GINE's config with a Transformer in each layer, and three layers as DGTAT has. On ESOL
  a lower error is better.
runs: 10
set: {dataset.format: OGB, dataset.split_mode: standard}
columns:
  BACE: {set: {dataset.name: ogbg-molbace}}
  ESOL: {set: {dataset.name: ogbg-molesol}}
rows:
  GINE:
    config: configs/gine/molecules.yaml
  GraphGPS:
    config: configs/gine/molecules.yaml
    set: {gt.layer_type: GINE+Transformer, gt.layers: 3}
  DGTAT:
    config: configs/dgtat/molecules.yaml
    set: {dataset.node_encoder: true, dataset.edge_encoder: true}  # which a SMILES table implies
    against: [GINE, GraphGPS]
