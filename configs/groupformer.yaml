# Recipe: GroupFormer's pose branch, adapted to keypoint-only input
recipe: groupformer
model:
  name: groupformer
  width: 256
method:
  name: softmax
train:
  epochs: 30
  batch_size: 16
  learning_rate: 3e-4
  warmup: 0.1
  schedule: cosine
  weight_decay: 0
augment:
  flip: 0.5
