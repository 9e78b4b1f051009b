title: "Figure 4: the size K"
note: >-
  The paper finds the best K near nodes / 1000 on small graphs, 10 on AMiner-CS and 15 on Amazon2M.
  Its curves are only a picture. K sets every size that the config does not set apart.
runs: 50
sweep:
  key: dgtat.k
  values: [1, 2, 3, 5, 8, 10, 15, 20]
  marks: nodes / 1000
set:
  dgtat.search_period: 1  # the paper's
columns:
  Pubmed: {data: pubmed, mark: 19.717}
  Citeseer: {data: citeseer, mark: 3.327}
  Cora: {data: cora, mark: 2.708}
  AMiner-CS: {data: aminer-cs, mark: 593.486}
  Amazon2M: {data: amazon2m, mark: 2449.029}
rows:
  DGTAT:
    config: configs/dgtat/{data}.yaml
