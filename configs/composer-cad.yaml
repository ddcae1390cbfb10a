# Recipe: COMPOSER at its CAD size, with groups from k-means
extends: composer
model:
  width: 128
  feed_forward: 1024
  heads: 2
  grouping: kmeans
  prototypes: 1000
