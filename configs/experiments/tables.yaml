title: Tables on graphs, with no key set
note: >-
  All rows come from the same runs of configs/dgtat/own.yaml, each on a split of its own. The trees
  are the baseline that every run on own data is compared with, and the network alone is DGTAT
  before the known labels are added to its answers. The US counties of 2012 are from Jia and Benson
  (2020), and the Twitch streamers from Rozemberczki et al. (MUSAE), without their game features.
runs: 3
columns:
  Income:
    set: {dataset.name: Tables/counties-2012, dgtat.table.label: income}
    metric: r2
  Education:
    set: {dataset.name: Tables/counties-2012, dgtat.table.label: education}
    metric: r2
  Unemployment:
    set: {dataset.name: Tables/counties-2012, dgtat.table.label: unemployment}
    metric: r2
  Twitch:
    set: {dataset.name: Tables/twitch-engb, dgtat.table.label: mature}
    metric: auc
rows:
  Trees:
    config: configs/dgtat/own.yaml
    scores: baseline
  Network alone:
    config: configs/dgtat/own.yaml
    scores: network
  DGTAT:
    config: configs/dgtat/own.yaml
    against: [Trees, Network alone]
