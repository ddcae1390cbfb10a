# Recipe: the Dynamic Inference Network, adapted to keypoints
recipe: din
model:
  name: din
  width: 256
method:
  name: softmax
train:
  epochs: 100
  batch_size: 16
  learning_rate: 1e-3
  schedule: cosine
  weight_decay: 1e-4
