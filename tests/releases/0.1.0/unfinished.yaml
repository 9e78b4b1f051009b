num_threads: 1
dataset: {format: CSV, name: pages, split: [0.6, 0.2, 0.2]}
optim: {max_epoch: 6, base_lr: 0.05}
gt: {layers: 2, n_heads: 2, dim_hidden: 8, dropout: 0.1}
dgtat: {attention_width: 4, table: {standardize: true}, optim: {attention_lr_factor: 0.5}}
seed: 1
