dataset: {format: Generated, name: demo}
gt: {layers: 1, dim_hidden: 8, n_heads: 2}
optim: {max_epoch: 2}
num_threads: 1
