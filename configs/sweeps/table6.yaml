# The paper's Table 6: evidence fusion methods
caption: Evidence fusion methods
base: volleyball-v1
seeds: [0, 1, 2]
metrics: [auroc, aupr, fpr95, accuracy]
compare_to: Attention
paper:
  volleyball: {config: volleyball-v1, videos: 55, clips: 4830}
rows:
  - name: Max
    method.fusion: max
    paper: {volleyball: [82.30, 67.82, 44.95]}
  - name: Sum
    method.fusion: sum
    paper: {volleyball: [85.32, 68.22, 39.76]}
  - name: Attention
    method.fusion: attention
    paper: {volleyball: [89.21, 72.81, 32.63]}
