# Recipe: a trivial baseline that uses only the number of people; see docs/backbones.md
recipe: person-count
model:
  name: statistics
  count_only: true
method:
  name: softmax
score:
  name: person_count
train:
  folds: 5
  epochs: 10
  min_steps: 300
  batch_size: 32
  learning_rate: 2e-2
  schedule: cosine
  weight_decay: 0
