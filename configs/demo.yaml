# A small OSGAR on synthetic volleyball, with `set` unknown; requires no dataset
extends: paper
data:
  format: simulated
split:
  unknown: [l_set, r_set]
model:
  width: 64
  feed_forward: 256
train:
  epochs: 20
  batch_size: 32
  schedule: cosine
  calibration_networks: 2
augment:
  flip: 0.5
