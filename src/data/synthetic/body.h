#pragma once

#include <array>

#include "data/synthetic/portable_math.h"

// Court coordinates are in meters: x along the court with the net at 0, y away from the camera,
// z up. Time is in seconds from the clip's key frame.

namespace osgar::data::synthetic {

/// The enumerators are in the order of kVolleyballActions.
enum class Action : uint8_t {
  kBlocking,
  kDigging,
  kFalling,
  kJumping,
  kMoving,
  kSetting,
  kSpiking,
  kStanding,
  kWaiting
};

struct PlayerState {
  Action action = Action::kStanding;
  Vector3 position = {};     // on the floor, at time 0
  Vector3 facing = {};       // a direction of any length
  Vector3 velocity = {};     // at time 0; decays with |time|
  double peak_time = 0;      // the time of the action's middle keyframe
  bool is_cheering = false;  // raises the arms
};

using Skeleton = std::array<Vector3, 17>;  // in coco17 order
using Posture = std::array<double, 13>;    // indexed by PostureIndex in body.cpp

/// An animated player with randomized proportions and posture offsets.
class Body {
 public:
  Body(const PlayerState& player, PortableRandom& random);

  [[nodiscard]] Skeleton compute_skeleton(double time) const;

 private:
  [[nodiscard]] Posture compute_posture(double time) const;

  PlayerState player_;
  std::array<Posture, 3> keyframes_{};  // before, at and after peak_time
  double height_;
  double arm_length_;         // per segment, as a fraction of height_
  double leg_length_;         // per segment, as a fraction of height_
  double keyframe_interval_;  // seconds
  double gait_phase_;         // degrees, at time 0
  bool is_left_handed_;
};

}  // namespace osgar::data::synthetic
