# CAD's V1 split, using only Social-CAD's bounding boxes
extends: paper
data:
  format: social-cad
split:
  unknown: [walking, queueing]
