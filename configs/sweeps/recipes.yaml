# The recommended recipe compared with the paper's
caption: The recommended recipe and the paper's
base: volleyball-v1
seeds: [0, 1, 2]
metrics: [auroc, fpr95, accuracy, known_accepted, unknown_rejected]
compare_to: paper
grid:
  extends: [recommended, paper]
