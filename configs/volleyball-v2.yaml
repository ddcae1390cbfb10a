# Volleyball with `winpoint` unknown: the paper's V2 split
extends: paper
data:
  format: volleyball
split:
  unknown: [l_winpoint, r_winpoint]
