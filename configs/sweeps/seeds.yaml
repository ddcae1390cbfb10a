# One config over three seeds
base: volleyball-v1,recommended
seeds: [0, 1, 2]
metrics: [auroc, fpr95, accuracy, known_accepted, unknown_rejected]
