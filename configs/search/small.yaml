# Three keys near a config that already works, at a budget that a CPU affords.
trials: 6
runs: 10
start_from_config: true
groups:
  every model:
    choose:
      optim.base_lr: [0.02, 0.05, 0.1]
      optim.weight_decay: [2e-4, 5e-4, 1e-3, 2e-3]
      dgtat.block.output_dropout: [0.3, 0.5, 0.7]
