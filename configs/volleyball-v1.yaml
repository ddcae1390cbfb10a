# Volleyball with `set` unknown: the paper's V1 split
extends: paper
data:
  format: volleyball
split:
  unknown: [l_set, r_set]
