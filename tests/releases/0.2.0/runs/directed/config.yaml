accelerator: auto
bn:
  eps: 1.0e-05
  mom: 0.1
dataset:
  dir: ''
  edge_encoder: false
  edge_encoder_bn: true
  edge_encoder_name: Bond
  edge_encoder_num_types: 0
  format: CSV
  name: shop
  node_encoder: false
  node_encoder_bn: true
  node_encoder_name: Atom
  node_encoder_num_types: 0
  resample_negative: false
  slic_compactness: 10
  split:
  - 0.6
  - 0.2
  - 0.2
  split_dir: ./splits
  split_index: 0
  split_mode: standard
  task: node
  task_type: auto
dgtat:
  attention_width: 4
  block:
    act: relu
    diffusion: 0
    feed_forward: false
    identity_lambda: 0.5
    initial_share: 0.1
    input_dropout: null
    input_norm: false
    norm: none
    output_dropout: null
    output_norm: false
    readout: last
    residual: previous
    root_weight: false
    scaling: mean
    self_loops: true
    transform: linear
  candidates: 64
  channels: joint
  coupling: none
  dialect: auto
  edge_values: false
  eigenvectors: 0
  exphormer:
    cycles: 3
  gcnii:
    alpha: 0.1
    theta: 0.5
  grandplus:
    alpha: 0.2
    batch_norm: false
    r_max: 1.0e-05
    steps: 6
    top_k: 32
    unit_rows: false
  graphormer:
    degrees: 64
    distance_slope: 0.0
    distances: 20
    input_dropout: 0.0
  gt:
    eigenvectors: 8
  hops: null
  k: 3
  layer_types: []
  learnable: true
  max_near: 16
  memory_gb: null
  minibatch:
    coverage: 50
    index_period: 100
    unlabelled: 100
    witnesses: 256
  nagphormer:
    eigenvectors: 3
    hop_readout: true
    hops: 3
    input_dropout: 0.0
  normalization: softmax
  normalize_features: false
  num_samples: null
  num_virtual: null
  offset: -2.0
  optim:
    attention_lr_factor: 1.0
    attention_weight_decay: null
    propagation_weight_decay: null
  polynormer:
    beta: 0.5
    global_layers: 2
    input_dropout: 0.15
    local_steps: 0
  position: true
  position_update: shared
  pretrained_config: true
  rare_first: false
  rotate_splits: false
  sampler: auto
  sampler_budget: 1024
  sampling: true
  sat:
    dim_edge: 32
    gnn: pna2
    hops: 3
    steps: 20
    subgraphs: false
  score_terms: []
  sgformer:
    global_layers: 1
    graph_weight: 0.8
  sign_flip: false
  stack:
    encodings: []
    hidden_labels: 0.5
    labels: false
    profile: false
    size: null
    standardize: false
  structure: true
  structure_score: gatv2
  subset: 0
  table:
    categorical: []
    decimal: auto
    directed: true
    features: []
    graph: graph
    id: id
    ignore: []
    label: []
    missing: []
    nodes: ''
    smiles: smiles
    source: source
    split: split
    standardize: true
    target: target
    unlabelled: []
  ties: id
  tokengt:
    activation_dropout: 0.0
    attention: softmax
    dim_feed_forward: null
    dim_identifiers: null
    identifier_dropout: 0.0
    identifiers: laplacian
    matched_start: false
    null_token: false
    redraw_every: 100
    skip_trivial: false
    start_from: ''
    stochastic_depth: 0.0
  train:
    alternatives: []
    bfloat16: false
    ckpt_seconds: 20.0
    confidence: null
    consistency: 0.0
    consistency_distance: l2
    consistency_warmup: 0
    node_dropout: 0.0
    patience: 0
    rendezvous: env://
    select_by: metric
    temperature: 0.5
    views: 1
  undirected: false
  virtual_nodes: true
  virtual_readout: true
  walk_length: null
  walk_roots: false
gnn:
  act: relu
  batchnorm: true
  dim_inner: 8
  dropout: 0.0
  ffn: null
  head: node
  l2norm: true
  layer_type: generalconv
  layers_mp: 2
  layers_post_mp: 1
  layers_pre_mp: 0
  residual: false
graphormer:
  attention_dropout: 0.0
  dropout: 0.0
  embed_dim: 80
  input_dropout: 0.0
  mlp_dropout: 0.0
  num_heads: 4
  num_layers: 6
  use_graph_token: true
gt:
  attn:
    O_e: true
    act: relu
    clamp: 5.0
    deg_scaler: true
    edge_enhance: true
    full_attn: true
    norm_e: true
    use_bias: false
  attn_dropout: 0.0
  batch_norm: true
  bigbird:
    attention_type: block_sparse
    block_size: 3
    hidden_act: relu
    layer_norm_eps: 1.0e-06
    num_random_blocks: 3
    use_bias: false
  bn_momentum: 0.1
  bn_no_runner: false
  dim_hidden: 8
  dropout: 0.0
  full_graph: true
  gamma: 1.0e-05
  layer_norm: false
  layer_type: null
  layers: 2
  n_heads: 2
  residual: true
  update_e: true
metric_agg: argmax
metric_best: auto
mlflow:
  name: ''
  project: ''
  use: false
model:
  edge_decoding: dot
  graph_pooling: add
  loss_fun: cross_entropy
  thresh: 0.5
  type: dgtat
name_tag: ''
num_threads: 1
num_workers: 0
optim:
  base_lr: 0.05
  batch_accumulation: 1
  clip_grad_norm: false
  clip_grad_norm_value: 1.0
  lr_decay: 0.1
  max_epoch: 4
  min_lr: 0.0
  min_lr_mode: threshold
  momentum: 0.9
  num_warmup_epochs: 50
  optimizer: adam
  reduce_factor: 0.1
  schedule_patience: 10
  scheduler: cos
  steps:
  - 30
  - 60
  - 90
  weight_decay: 0.0005
out_dir: runs
posenc_ElstaticSE:
  dim_pe: 16
  enable: false
  layers: 3
  model: none
  raw_norm_type: none
posenc_EquivStableLapPE:
  eigen:
    eigvec_norm: L2
    max_freqs: 10
  enable: false
  raw_norm_type: none
posenc_GraphormerBias:
  enable: false
  node_degrees_only: false
  num_in_degrees: null
  num_out_degrees: null
  num_spatial_types: null
posenc_HKdiagSE:
  dim_pe: 16
  enable: false
  kernel:
    times: []
    times_func: ''
  layers: 3
  model: none
  raw_norm_type: none
posenc_LapPE:
  dim_pe: 16
  eigen:
    eigvec_norm: L2
    laplacian_norm: sym
    max_freqs: 10
  enable: false
  layers: 3
  model: none
  n_heads: 4
  post_layers: 0
  raw_norm_type: none
posenc_RRWP:
  enable: false
  ksteps: 21
posenc_RWPSE:
  enable: false
  ksteps: 21
posenc_RWSE:
  dim_pe: 16
  enable: false
  kernel:
    times: []
    times_func: ''
  layers: 3
  model: none
  raw_norm_type: none
posenc_SignNet:
  dim_pe: 16
  eigen:
    eigvec_norm: L2
    laplacian_norm: sym
    max_freqs: 10
  enable: false
  layers: 3
  model: none
  phi_hidden_dim: 64
  phi_out_dim: 4
  post_layers: 0
pretrained:
  dir: ''
  freeze_main: false
  reset_prediction_head: true
round: 5
run_multiple_splits: []
seed: 0
tensorboard_agg: false
tensorboard_each_run: false
train:
  auto_resume: false
  batch_size: 16
  ckpt_best: false
  ckpt_clean: true
  ckpt_period: 100
  enable_ckpt: true
  eval_period: 1
  eval_smoothing_metrics: false
  iter_per_epoch: 32
  mode: custom
  neighbor_sizes:
  - 20
  - 15
  - 10
  - 5
  sampler: full_batch
  skip_train_eval: false
  walk_length: 4
wandb:
  entity: ''
  name: ''
  project: gtblueprint
  use: false
