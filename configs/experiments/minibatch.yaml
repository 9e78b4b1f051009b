title: Mini-batches against full batches
runs: 50
columns:
  Pubmed: {}
rows:
  full batches:
    config: configs/dgtat/pubmed-minibatch.yaml
    set: {train.sampler: full_batch, dgtat.search_period: 1}
  mini-batches:
    config: configs/dgtat/pubmed-minibatch.yaml
    against: [full batches]
