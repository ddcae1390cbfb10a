# Ablation of the recommended recipe, with pseudo-unknown classes on validation videos
caption: Ablation of the recommended recipe
base: volleyball-v1
stand_ins: true
seeds: [0, 1]
metrics: [auroc, accuracy, known_accepted]
compare_to: recommended
rows:
  - {name: recommended, extends: recommended}
  - {name: MSP score, extends: recommended, score.name: own}
  - {name: the paper's features, extends: recommended, features.relative: false}
  - {name: no mirroring, extends: recommended, features.mirror: false}
  - {name: no augmentation, extends: recommended, augment: {stretch: 0, trim: 0}}
  - name: the paper's optimizer
    extends: recommended
    train: {optimizer: adam, weight_decay: 1e-3, learning_rate: 1e-3, schedule: step, warmup: 0}
  - {name: single network, extends: recommended, train.folds: 1}
  - name: single network, OSGAR backbone of width 64
    extends: recommended
    train.folds: 1
    model: {name: osgar, width: 64, feed_forward: 256}
