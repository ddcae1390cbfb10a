# Recipe: DFWSGAR on RGB, with its authors' Volleyball settings
recipe: dfwsgar_rgb
model:
  name: dfwsgar
  input: pixels
  width: 256
method:
  name: softmax
train:
  epochs: 30
  batch_size: 8
  learning_rate: 1e-4
  warmup: 0.17
  schedule: cosine
  weight_decay: 1e-3
