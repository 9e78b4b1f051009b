title: BREC
note: >-
  Pairs that a model separates, by BREC's reliable paired comparison: a fresh model is
  trained on each pair, and tested over 32 relabellings. A pair is unreliable, and does not
  count, if the test also separates one of its graphs from itself.
measure: brec
runs: 100  # a run is a pair, and no category has more
columns:
  basic: {}
  regular: {}
  strongly regular: {}
  extension: {}
  CFI: {}
  4-vertex condition: {}
  distance regular: {}
set:
  # A config must name data. This is never trained on: the pairs are.
  dataset.format: Generated
  dataset.name: cube-or-wagner
  dataset.task: graph
  gt.layers: 2
  gt.dim_hidden: 32
  gt.n_heads: 4
  # BREC's own.
  optim.base_lr: 1e-4
  optim.weight_decay: 1e-4
  optim.max_epoch: 20
# All see return probabilities of up to 16 steps, and none has eigenvectors, whose signs and bases
# depend on the order of the nodes.
rows:
  GraphGPS:
    set:
      model.type: GPSModel
      gt.layer_type: GIN+Transformer
      dataset.node_encoder: true
      dataset.node_encoder_name: LinearNode+RWSE
      posenc_RWSE.enable: true
      posenc_RWSE.kernel.times_func: range(1,17)
      posenc_RWSE.model: Linear
      posenc_RWSE.dim_pe: 16
      posenc_RWSE.raw_norm_type: BatchNorm
  coupled SE+PE:
    set:
      model.type: dgtat
      dgtat.coupling: se_pe
      dgtat.eigenvectors: 0
      dgtat.walk_length: 17
      dgtat.walk_roots: true
      dgtat.ties: together  # so that no choice among equals depends on the order of the nodes
      dgtat.rare_first: true
      dgtat.max_near: 64
      dgtat.block.norm: batch
  DGTAT:
    set:
      model.type: dgtat
      dgtat.eigenvectors: 0
      dgtat.walk_length: 17
      dgtat.walk_roots: true
      dgtat.ties: together  # so that no choice among equals depends on the order of the nodes
      dgtat.rare_first: true
      dgtat.max_near: 64
      dgtat.block.norm: batch
