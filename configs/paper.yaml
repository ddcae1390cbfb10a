# Recipe: OSGAR as published; docs/method.md lists the unspecified details
recipe: paper
model:
  name: osgar
  width: 256
  heads: 2
  feed_forward: 1024
  dropout: 0.2
  subgroups: 2
  division: similarity
method:
  name: ead
  fusion: attention
  class_loss_weight: 0.1
  scale_loss_weight: 0.5
  fused_loss_weight: 1
score:
  name: own
  accept: 0.95
train:
  epochs: 100
  batch_size: 128
  learning_rate: 1e-3
  schedule: step
  drop_at: [0.4]
  drop_factor: 0.1
  optimizer: adam
  weight_decay: 1e-3
