# Recipe: Actor Relation Graphs on RGB, with its authors' Volleyball settings
recipe: arg_rgb
model:
  name: arg
  input: pixels
  width: 1024
  freeze_trunk: true
method:
  name: softmax
train:
  trunk_epochs: 200
  trunk_batch_size: 8
  trunk_learning_rate: 1e-5
  epochs: 150
  batch_size: 32
  learning_rate: 2e-4
  schedule: step
  drop_at: [0.27, 0.54, 0.8]
  drop_factor: 0.37
  weight_decay: 0
