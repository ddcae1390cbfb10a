# Recipe: Actor Relation Graphs, adapted to keypoints
recipe: arg
model:
  name: arg
  width: 256
method:
  name: softmax
train:
  epochs: 100
  batch_size: 32
  learning_rate: 5e-4
  schedule: cosine
  weight_decay: 0
