# Recipe (default): a five-network ensemble with a distance-based OOD score; see docs/recommended.md
recipe: recommended
features:
  relative: true
model:
  name: tracks
method:
  name: softmax
score:
  name: mahalanobis
  accept: 0.95
train:
  folds: 5
  epochs: 20
  min_steps: 300
  batch_size: 32
  learning_rate: 3e-3
  schedule: cosine
  warmup: 0.1
  optimizer: adamw
  weight_decay: 0.5
augment:
  stretch: 0.2
  trim: 0.15
