# Recipe: the Dynamic Inference Network on RGB, with its authors' Volleyball settings
recipe: din_rgb
model:
  name: din
  input: pixels
  width: 1024
  freeze_trunk: false
method:
  name: softmax
train:
  trunk_epochs: 200
  trunk_batch_size: 8
  trunk_learning_rate: 1e-5
  epochs: 30
  batch_size: 2
  learning_rate: 1e-4
  schedule: step
  drop_at: [0.33]
  drop_factor: 0.1
  weight_decay: 0
