recipe: recommended
seed: 0
device: cpu
threads: 1
cuda_graph: true
checkpoint_seconds: 15
data:
  format: simulated
  clips: 48
  videos: 6
  seed: 0
  noise: 1
  frames: 10
  slots: ~
split:
  unknown: [l_set, r_set]
  stand_in: ~
  evaluate_on: test
  validation_videos: []
features:
  relative: true
  mirror: true
  position: true
  motion: true
  pose: true
  stillness: true
model:
  name: tracks
  width: 4
  pose_width: 4
  dropout: 0
method:
  name: softmax
  dropout: 0
score:
  name: mahalanobis
  scales: [mean, maximum, spread, group]
  shrinkage: 0.1
  accept: 0.95
train:
  epochs: 2
  min_steps: 0
  batch_size: 32
  folds: 2
  learning_rate: 0.003
  schedule: cosine
  drop_at: [0.4]
  drop_factor: 0.1
  warmup: 0.1
  optimizer: adamw
  weight_decay: 0.5
  epsilon: 1e-08
  clip_norm: ~
  precision: auto
  init_from: ~
augment:
  flip: 0
  shift: 0
  scale: 0
  stretch: 0.2
  trim: 0.15
  drop_person: 0
