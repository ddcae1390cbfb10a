# CAD with walking and queueing unknown: the paper's V1 split
extends: paper
data:
  format: cad
split:
  unknown: [walking, queueing]
