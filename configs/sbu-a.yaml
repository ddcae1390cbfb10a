# SBU Kinect Interaction with shaking hands and punching unknown
extends: paper
data:
  format: sbu
split:
  unknown: [shaking_hands, punching]
