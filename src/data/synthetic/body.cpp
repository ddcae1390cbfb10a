#include "data/synthetic/body.h"

#include <algorithm>

namespace osgar::data::synthetic {
namespace {

// Angles are in degrees. A limb's pitch is 0 pointing down, 90 forward and 180 up. In a pair, the
// non-dominant side comes first.
enum PostureIndex : uint8_t {
  kLean = 0,   // forward pitch of the torso
  kArm = 1,    // pitch (a pair)
  kElbow = 3,  // flexion (a pair)
  kArmAbduction = 5,
  kThigh = 6,  // pitch (a pair)
  kKnee = 8,   // flexion (a pair)
  kLegAbduction = 10,
  kHeadPitch = 11,  // downward
  kLift = 12,       // height of the lower foot, in centimeters
};

// clang-format off
//                            lean   arms      elbows   abd  thighs    knees    abd head  lift
constexpr Posture kUpright = {   4,   5,   5,  20,  20,  10,   4,   4,   8,   8,  6,   0,   0};
constexpr Posture kReady   = {  32,  20,  20,  55,  55,  14,  45,  38,  58,  55, 17, -25,   0};
constexpr Posture kRunning = {  14,   0,   0,  70,  70,  12,  18,  18,  35,  35,  6, -10,   0};
constexpr Posture kCrouch  = {  30, -25, -25,  20,  20,  12,  55,  55,  80,  80,  9, -35,   0};
constexpr Posture kGuard   = {   8,  55,  55, 100, 100,  20,  32,  32,  55,  55, 10, -15,   0};
constexpr Posture kLanding = {  18,  35,  25,  40,  30,  20,  35,  35,  55,  55, 10,   0,   0};

/// The postures before, at and after peak_time, indexed by Action.
constexpr std::array<Posture, 3> kActionKeyframes[] = {
    {kGuard,                 {   4, 165, 165,   5,   5,   8,  10,  10,  12,  12,  7, -15,  50}, kGuard},
    {kReady,                 {  42,  48,  48,   4,   4, -14,  68,  45,  85,  80, 22, -30,   0},
                             {  22,  80,  80,   6,   6, -12,  38,  25,  45,  40, 18, -30,   0}},
    {kReady,                 {  72,  70,  60,  15,  20,  18,  65, -30, 125,  45, 16, -45,   0},
                             {  88,  60,  60,  60,  60,  30, -70, -80,  20,  15, 10, -45,   0}},
    {kCrouch,                {   0, 120, 110,  35,  50,  18,   8,   8,  30,  30,  6, -25,  50}, kLanding},
    {kRunning, kRunning, kRunning},
    {kGuard,                 {  -6, 135, 135,  55,  55,  18,  14,   8,  22,  20,  7, -40,   8},
                             {  -2, 160, 160,  10,  10,  10,   4,   0,   6,   6,  6, -35,  10}},
    {{{                        -12, 145, 130,  15, 110,  22,   5,   0,  60,  65,  7, -30,  45},
      {                          6,  55, 170,  65,   6,  12,  15,  12,  30,  30,  7, -25,  75},
      {                         22,  20,  40,  60,  20,  14,  28,  28,  35,  35,  9,  -5,  20}}},
    {kUpright, kUpright, kUpright},
    {kReady, kReady, kReady},
};
// clang-format on

constexpr Posture kPostureStddev = {7, 14, 14, 16, 16, 5, 8, 8, 8, 8, 3, 10, 0};  // per player

// These are left joints of coco17. The right joint is at index + 1, and the next joint of the same
// limb at index + 2.
enum JointIndex : uint8_t { kNose = 0, kEye = 1, kEar = 3, kShoulder = 5, kHip = 11 };

/// Returns a limb's unit direction in body coordinates: x forward, y left, z up.
Vector3 compute_direction(double pitch, double abduction) {
  const double scale = cos_degrees(abduction);
  return {sin_degrees(pitch) * scale, sin_degrees(abduction), -cos_degrees(pitch) * scale};
}

/// Returns the joint positions relative to the pelvis, in units of body height.
Skeleton compute_forward_kinematics(const Posture& posture, double arm_length, double leg_length,
                                    bool is_left_handed) {
  const Vector3 neck = compute_direction(180 - posture[kLean], 0) * 0.29;
  const Vector3 up = compute_direction(180 - posture[kLean] - posture[kHeadPitch], 0);
  const Vector3 gaze = {up.z, 0, -up.x};
  const Vector3 head = neck + up * 0.11;
  Skeleton joints;
  joints[kNose] = head + gaze * 0.06;
  for (const int side_offset : {0, 1}) {
    const int side = is_left_handed ? 1 - side_offset : side_offset;
    const Vector3 lateral = {0, side_offset == 0 ? 1.0 : -1.0, 0};
    joints[kEye + side_offset] = head + gaze * 0.045 + up * 0.02 + lateral * 0.02;
    joints[kEar + side_offset] = head + up * 0.01 + lateral * 0.045;
    joints[kShoulder + side_offset] = neck + lateral * 0.11;
    joints[kHip + side_offset] = lateral * 0.065;
    const auto add_limb = [&](int root_joint, double pitch, double flexion, double abduction,
                              double length) {
      joints[root_joint + 2] = joints[root_joint] + compute_direction(pitch, abduction) * length;
      joints[root_joint + 4] =
          joints[root_joint + 2] + compute_direction(pitch + flexion, abduction) * length;
    };
    add_limb(kShoulder + side_offset, posture[kArm + side], posture[kElbow + side],
             lateral.y * posture[kArmAbduction], arm_length);
    add_limb(kHip + side_offset, posture[kThigh + side], -posture[kKnee + side],
             lateral.y * posture[kLegAbduction], leg_length);
  }
  return joints;
}

}  // namespace

Body::Body(const PlayerState& player, PortableRandom& random)
    : player_(player),
      keyframes_(kActionKeyframes[static_cast<size_t>(player.action)]),
      height_(1.88 + random.sample_normal(0.07)),
      arm_length_(0.165 + random.sample_normal(0.005)),
      leg_length_(0.245 + random.sample_normal(0.006)),
      keyframe_interval_(random.sample_uniform(0.3, 0.45)),
      gait_phase_(random.sample_uniform(0, 360)),
      is_left_handed_(random.sample_bernoulli(0.5)) {
  player_.facing = player.facing.normalized();
  const double amplitude = random.sample_uniform(0.7, 1.1);
  for (size_t i = 0; i < kPostureStddev.size(); ++i) {
    const double bias = random.sample_normal(kPostureStddev[i]);
    for (Posture& keyframe : keyframes_) {
      keyframe[i] = kUpright[i] + amplitude * (keyframe[i] - kUpright[i]) + bias +
                    random.sample_normal(kPostureStddev[i] / 3);
    }
  }
  if (!player.is_cheering) return;
  for (const int side : {0, 1}) {
    const double pitch = random.sample_uniform(60, 160);
    for (Posture& keyframe : keyframes_) keyframe[kArm + side] = pitch + random.sample_normal(12);
  }
}

Posture Body::compute_posture(double time) const {
  const Posture& adjacent_keyframe = keyframes_[time < player_.peak_time ? 0 : 2];
  const double distance = std::min(std::abs(time - player_.peak_time) / keyframe_interval_, 1.0);
  const double blend_weight = distance * distance * (3 - 2 * distance);
  Posture posture = keyframes_[1];
  for (size_t i = 0; i < posture.size(); ++i)
    posture[i] += blend_weight * (adjacent_keyframe[i] - posture[i]);

  // On the floor, legs and arms swing in proportion to speed.
  const double damping = 1 + time * time;
  const double speed =
      posture[kLift] > 0 ? 0 : player_.velocity.norm() / (damping * std::sqrt(damping));
  for (const int side : {0, 1}) {
    const double phase = gait_phase_ + 500 * time + 180 * side;
    const double swing = speed * sin_degrees(phase);
    posture[kThigh + side] += 11 * swing;
    posture[kArm + side] -= 9 * swing;
    posture[kKnee + side] =
        std::max(posture[kKnee + side] + 9 * speed * (1 + cos_degrees(phase)), 0.0);
    posture[kElbow + side] = std::max(posture[kElbow + side], 0.0);
  }
  return posture;
}

Skeleton Body::compute_skeleton(double time) const {
  const Posture posture = compute_posture(time);
  Skeleton joints = compute_forward_kinematics(posture, arm_length_, leg_length_, is_left_handed_);
  const double min_z = std::ranges::min(joints, {}, &Vector3::z).z;
  // The displacement is bounded by velocity * 1 s in each direction, for any clip duration.
  Vector3 pelvis = player_.position + player_.velocity * (time / std::sqrt(1 + time * time));
  pelvis.z = (0.04 - min_z) * height_ + posture[kLift] / 100;
  const Vector3 forward = player_.facing;
  const Vector3 left = {-forward.y, forward.x, 0};
  for (Vector3& joint : joints) {
    joint = pelvis + (forward * joint.x + left * joint.y + Vector3{0, 0, joint.z}) * height_;
  }
  return joints;
}

}  // namespace osgar::data::synthetic
