# The paper's Table 5: ablation of the evidence scales
caption: Ablation of the evidence scales
base: volleyball-v1
seeds: [0, 1, 2]
metrics: [auroc, aupr, fpr95, accuracy]
compare_to: All three
paper:
  volleyball: {config: volleyball-v1, videos: 55, clips: 4830}
rows:
  - name: Group
    method.scales: [group]
    paper: {volleyball: [81.45, 63.88, 47.54, 89.76]}
  - name: Individual + group
    method.scales: [individual, group]
    paper: {volleyball: [83.55, 67.23, 40.29, 91.56]}
  - name: Subgroup + group
    method.scales: [subgroup, group]
    paper: {volleyball: [83.76, 66.48, 43.56, 91.28]}
  - name: All three
    method.scales: [individual, subgroup, group]
    paper: {volleyball: [89.21, 72.81, 32.63, 92.35]}
