title: A search in every pass, or in one of 20
note: These are validation scores, on the two tasks that depend most on the sampled nodes.
runs: 10
measure: validation
columns:
  USA airports: {data: airports-usa}
  Distant twins: {data: distant-twins}
rows:
  period 1:
    config: configs/dgtat/{data}.yaml
    set: {dgtat.search_period: 1}
  period 20:
    config: configs/dgtat/{data}.yaml
    set: {dgtat.search_period: 20}
    against: [period 1]
