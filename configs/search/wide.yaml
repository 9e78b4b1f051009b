# For node tasks on one graph. Every model gets the same budget and the keys that it reads.
# Where groups share a key, the later one counts.
trials: 60
runs: 3
start_from_config: true
groups:
  every model:
    choose:
      gt.layers: [1, 2, 3, 4]
      gt.dim_hidden: [32, 64, 128, 256]
      gt.dropout: [0, 0.1, 0.3, 0.5, 0.6, 0.7]
      optim.base_lr: {low: 5e-4, high: 5e-2, log: true}
      optim.weight_decay: {low: 1e-6, high: 1e-2, log: true}
      dgtat.train.node_dropout: [0, 0.25, 0.5]
      dgtat.train.consistency: [0, 0.5, 1]
      dgtat.train.views: [1, 2]
  the shared block:
    models: [dgtat, dgtat_gcn, dgtat_sage, dgtat_gat, dgtat_gatv2, dgtat_gt, dgtat_mlp]
    choose:
      gt.layers: [1, 2, 3, 5, 8]
      dgtat.block.input_dropout: [0, 0.3, 0.6]
      dgtat.block.output_dropout: [0, 0.3, 0.5, 0.7]
      dgtat.block.transform: [linear, identity, none]
      dgtat.block.residual: [none, previous, initial]
      dgtat.block.norm: [none, layer]
      dgtat.block.feed_forward: [false, true]
      dgtat.block.readout: [last, mean, gated]
  message passing:
    models: [dgtat, dgtat_gcn, dgtat_gat, dgtat_gatv2, dgtat_gt]
    choose:
      dgtat.block.self_loops: [true, false]
      dgtat.block.root_weight: [false, true]
      dgtat.block.scaling: [mean, symmetric]
  attention:
    models: [dgtat, dgtat_gat, dgtat_gatv2, dgtat_gt, dgtat_graphormer, dgtat_nagphormer,
             dgtat_tokengt, GPSModel, GritTransformer]
    choose:
      gt.n_heads: [1, 4, 8]
      gt.attn_dropout: [0, 0.3, 0.6]
  DGTAT:
    models: [dgtat]
    choose:
      dgtat.k: [3, 5, 8]
      dgtat.structure_score: [gatv2, distance]
      dgtat.offset: [-4, -2, 0]
      dgtat.optim.attention_lr_factor: [0.1, 1]
  GCNII:
    models: [dgtat_gcnii]
    choose:
      gt.layers: [8, 16, 32, 64]
      dgtat.gcnii.alpha: [0.1, 0.2, 0.5]
      dgtat.gcnii.theta: [0.4, 0.5, 1, 1.5]
      dgtat.optim.propagation_weight_decay: {low: 1e-5, high: 5e-2, log: true}
  NAGphormer:
    models: [dgtat_nagphormer]
    choose:
      gt.dim_hidden: [128, 256, 512]
      dgtat.nagphormer.hops: {low: 2, high: 10}
      dgtat.nagphormer.eigenvectors: [3, 10, 15]
