title: Good and bad ratings on Bitcoin OTC
note: configs/dgtat/own.yaml as it is, on a table of signed edges that is split 60/20/20.
runs: 3
set: {dataset.format: EdgeList, dgtat.table.label: sign}
columns:
  Bitcoin OTC: {set: {dataset.name: Links/bitcoin_otc.csv}}
rows:
  GCN:
    config: configs/dgtat/own.yaml
    set: {model.type: dgtat_gcn}
  DGTAT:
    config: configs/dgtat/own.yaml
    against: [GCN]
