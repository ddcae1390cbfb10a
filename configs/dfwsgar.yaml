# Recipe: DFWSGAR, adapted to keypoints
recipe: dfwsgar
model:
  name: dfwsgar
  width: 256
method:
  name: softmax
train:
  epochs: 60
  batch_size: 8
  learning_rate: 3e-4
  warmup: 0.17
  schedule: cosine
  weight_decay: 0
