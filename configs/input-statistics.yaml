# Recipe: a trivial baseline on eight statistics of a clip's keypoints; see docs/backbones.md
recipe: input-statistics
model:
  name: statistics
method:
  name: softmax
score:
  name: input_statistics
train:
  folds: 5
  epochs: 10
  min_steps: 300
  batch_size: 32
  learning_rate: 2e-2
  schedule: cosine
  weight_decay: 0
