# Recipe: COMPOSER at its Volleyball size; docs/backbones.md lists the deviations
recipe: composer
model:
  name: composer
  width: 256
method:
  name: softmax
train:
  epochs: 45
  batch_size: 16
  learning_rate: 3e-4
  warmup: 0.1
  schedule: step
  drop_at: [0.88]
  drop_factor: 0.2
  weight_decay: 1e-3
augment:
  flip: 0.2
  shift: 0.01
