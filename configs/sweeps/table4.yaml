# The paper's Table 4: subgroup clustering methods
caption: Subgroup clustering methods
base: volleyball-v1
seeds: [0, 1, 2]
metrics: [auroc, aupr, fpr95, accuracy]
compare_to: Similarity
paper:
  volleyball: {config: volleyball-v1, videos: 55, clips: 4830}
rows:
  - name: Position
    model.division: position
    paper: {volleyball: [88.16, 69.10, 34.27, 90.03]}
  - name: Feature
    model.division: feature
    paper: {volleyball: [88.26, 69.77, 36.76, 90.11]}
  - name: Similarity
    model.division: similarity
    paper: {volleyball: [89.21, 72.81, 32.63, 92.35]}
