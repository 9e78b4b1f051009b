# The learning rate alone, beside the config's own.
trials: 4
runs: 1
start_from_config: true
groups:
  every model:
    choose:
      optim.base_lr: [0.003, 0.02, 0.04]
