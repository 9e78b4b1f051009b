# The sizes of steps and of features. Beside row-normalised features, encodings can drown them out.
trials: 6
runs: 10
groups:
  every model:
    choose:
      optim.base_lr: [5e-4, 1e-3, 5e-3]
      dgtat.normalize_features: [true, false]
