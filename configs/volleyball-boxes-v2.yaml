# Volleyball's V2 split, with `winpoint` unknown, using only the annotated boxes
extends: paper
data:
  format: volleyball-boxes
split:
  unknown: [l_winpoint, r_winpoint]
