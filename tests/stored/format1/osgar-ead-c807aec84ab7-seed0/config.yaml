recipe: paper
seed: 0
device: cpu
threads: 1
cuda_graph: true
checkpoint_seconds: 15
data:
  format: simulated
  clips: 60
  videos: 6
  seed: 0
  noise: 1
  frames: 10
  slots: ~
split:
  unknown: [l_set, r_set]
  evaluate_on: test
  validation_videos: []
features:
  position: true
  motion: true
  pose: true
  stillness: true
model:
  name: osgar
  width: 4
  heads: 2
  feed_forward: 4
  dropout: 0.2
  code_width: 2
  joint_width: 2
  subgroups: 2
  division: similarity
method:
  name: ead
  scales: [individual, subgroup, group]
  fusion: attention
  gamma: 0
  class_loss_weight: 0.1
  scale_loss_weight: 0.5
  fused_loss_weight: 1
score:
  name: mahalanobis
  scales: [individual, subgroup, group]
  shrinkage: 0.1
  accept: 0.95
train:
  epochs: 2
  batch_size: 32
  learning_rate: 0.001
  schedule: cosine
  drop_at: [0.4]
  drop_factor: 0.1
  warmup: 0
  optimizer: adam
  weight_decay: 0.001
  epsilon: 1e-08
  clip_norm: ~
  precision: auto
  init_from: ~
augment:
  flip: 0.5
  shift: 0
  scale: 0
  drop_person: 0
