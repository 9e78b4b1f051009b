title: "Table 9: encodings concatenated to other models' inputs"
note: >-
  The paper writes RRSE for RWSE. GraphGPS has a GAT as its local model in all four rows, because
  the GCN of Table 3 cannot read RRWP on edges.
runs: 50
columns:
  Pubmed: {data: pubmed}
  Citeseer: {data: citeseer}
  Cora: {data: cora}
rows:
  GATv2:
    config: configs/gatv2/{data}.yaml
    paper: [79.22, 72.1, 83.95]
  GATv2+LapPE:
    config: configs/gatv2/{data}.yaml
    set: {dgtat.stack.encodings: [laplacian]}
    paper: [79.27, 72.3, 84.21]
    against: [GATv2]
  GATv2+LapPE+RWSE:
    config: configs/gatv2/{data}.yaml
    set: {dgtat.stack.encodings: [laplacian, rwse]}
    paper: [78.96, 71.9, 83.72]
    against: [GATv2]
  GATv2+LapPE+RRWP+RWSE:
    config: configs/gatv2/{data}.yaml
    set: {dgtat.stack.encodings: [laplacian, rwse, rrwp]}
    paper: [77.61, 69.8, 80.53]
    against: [GATv2]
  GraphGPS:
    config: configs/gps/{data}.yaml
    set: &bare
      gt.layer_type: GAT+Transformer
      posenc_LapPE.enable: false
      dataset.node_encoder_name: LinearNode
    paper: [79.58, 72.1, 82.26]
  GraphGPS+LapPE:
    config: configs/gps/{data}.yaml
    set: {<<: *bare, dgtat.stack.encodings: [laplacian]}
    paper: [79.94, 72.4, 82.44]
    against: [GraphGPS]
  GraphGPS+LapPE+RWSE:
    config: configs/gps/{data}.yaml
    set: {<<: *bare, dgtat.stack.encodings: [laplacian, rwse]}
    paper: [80.53, 72.9, 83.29]
    against: [GraphGPS]
  GraphGPS+LapPE+RRWP+RWSE:
    config: configs/gps/{data}.yaml
    set: {<<: *bare, dgtat.stack.encodings: [laplacian, rwse, rrwp]}
    paper: [79.09, 71.9, 82.57]
    against: [GraphGPS]
