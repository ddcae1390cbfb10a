# Volleyball's V1 split, with `set` unknown, using only the annotated boxes
extends: paper
data:
  format: volleyball-boxes
split:
  unknown: [l_set, r_set]
