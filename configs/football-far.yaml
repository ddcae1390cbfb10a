# Football player tracks, with two far-OOD event classes unknown
extends: paper
data:
  format: pyskl
  classes: [huddle_break, line_set, man_in_motion, ball_snap, handoff, pass_forward, pass_caught, tackle]
  layout: {joints: [position, facing], bones: [[position, facing]]}
  fps: 5
split:
  unknown: [huddle_break, tackle]
