# SBU Kinect Interaction with pushing and exchanging unknown
extends: paper
data:
  format: sbu
split:
  unknown: [pushing, exchanging]
