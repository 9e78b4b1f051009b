# What `dgtat bench` measures on single graphs. On ZINC it takes the shipped configs.

# Common to all models. Every part of DGTAT is on by default.
equal:
  gt.layers: 2
  gt.dim_hidden: 64
  gt.n_heads: 4
  gt.dropout: 0.2
  gt.attn_dropout: 0.0
  dgtat.k: 3
  # As in the paper: exactly K sampled nodes for each node.
  dgtat.ties: id
  dgtat.rare_first: false
  dgtat.train.views: 1
  dgtat.block.transform: linear
  optim.optimizer: adam
  optim.base_lr: 0.01
  optim.weight_decay: 0.0005

# What each model adds. GPS and GRIT are built as their shipped node configs build them.
models:
  dgtat:
    model.type: dgtat
  dgtat-period-1:  # a search in every step, as in the paper
    model.type: dgtat
    dgtat.search_period: 1
  gps:
    model.type: GPSModel
    gt.layer_type: GCN+Transformer
    gt.batch_norm: false
    gnn.act: gelu
    dataset.node_encoder: true
    dataset.node_encoder_name: LapPE
    dataset.node_encoder_bn: false
    posenc_LapPE.enable: true
    posenc_LapPE.model: DeepSet
    posenc_LapPE.layers: 2
    posenc_LapPE.dim_pe: 4
    posenc_LapPE.eigen.max_freqs: 4
  grit:  # over two hops: a state for every pair would take tens of GB even on Cora
    model.type: GritTransformer
    gt.attn.full_attn: false
    dataset.node_encoder: true
    dataset.node_encoder_name: LinearNode
    dataset.node_encoder_bn: false
    posenc_RRWP.enable: true
    posenc_RRWP.ksteps: 3
  gatv2:
    model.type: dgtat_gatv2
  sgformer:  # this and Polynormer have global layers beside those that gt.layers counts
    model.type: dgtat_sgformer
    dgtat.sgformer.global_layers: 1
  polynormer:
    model.type: dgtat_polynormer
    dgtat.polynormer.global_layers: 1

graphs:
  cora:
    dataset.format: PyG-Planetoid
    dataset.name: Cora
    dgtat.normalize_features: true
  pubmed:
    dataset.format: PyG-Planetoid
    dataset.name: PubMed
    dgtat.normalize_features: true
  actor:
    dataset.format: PyG-Actor
    dataset.name: none
    dgtat.normalize_features: true
    dgtat.undirected: true
  arxiv:
    dataset.format: OGB
    dataset.name: ogbn-arxiv-structure
    dgtat.undirected: true
