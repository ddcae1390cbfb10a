# Both recipes and the trivial baselines, with each class unknown in turn
caption: Both recipes and the trivial baselines
base: volleyball-v1
splits: leave_one_out
seeds: [0, 1, 2]
metrics: [auroc, fpr95, accuracy, known_accepted, unknown_rejected]
compare_to: paper
rows:
  - {name: recommended, extends: recommended}
  - {name: paper, extends: paper}
  - {name: person count, extends: person-count}
  - {name: input statistics, extends: input-statistics}
