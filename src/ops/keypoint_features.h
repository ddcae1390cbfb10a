#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops {

struct KeypointFeatures {
  at::Tensor features;  // [B, N, T, J, F]
  at::Tensor present;   // [B, N] bool, as find_present_people()
};

/// Returns [B, N] bool, true for a person with a visible joint in any frame.
/// keypoints: [B, N, T, J, 2], NaN where not visible
at::Tensor find_present_people(const at::Tensor& keypoints);

constexpr int64_t kJointChannelCount = 8;
constexpr double kMinPersonSize = 0.01;  // as a fraction of the frame height
constexpr float kJointStillnessRate = 8;

/// Returns C of eq. 1, as (channel - mean) / stddev, and zeros for a joint that is not visible.
///
///   0, 1  position / frame size
///   2, 3  displacement from the previous frame / frame size; 0 if the joint was not visible there
///   4, 5  (position - pose center) / size
///   6     stillness: exp(-8 |displacement| / size)
///   7     mean of channel 6 over the visible joints of the pose
///
/// `size` is the longer side of the pose's bounding box, and at least 1% of the frame height.
///
/// keypoints:    [B, N, T, J, 2], NaN where not visible
/// frame_size:   [B, 2]: width, height
/// mean, stddev: [8]
/// returns:      features [B, N, T, J, 8], with no gradient
KeypointFeatures compute_joint_features(const at::Tensor& keypoints, const at::Tensor& frame_size,
                                        const at::Tensor& mean, const at::Tensor& stddev);

constexpr int64_t kRelativeChannelCount = 12;
constexpr float kMinGroupSize = 0.005F;          // as a fraction of the frame height
constexpr float kMinRelativePersonSize = 0.25F;  // as a fraction of the group size
constexpr float kRelativeStillnessRate = 3;
constexpr float kRootEpsilon = 1e-4F;    // below this length, the root is linear
constexpr float kSideTolerance = 1e-2F;  // in group sizes, so that rounding cannot flip channel 3

/// Returns joint features that are invariant to the translation and scale of the group. Each is
/// (channel - mean) / stddev, and zeros for a joint that is not visible.
///
///   0, 1  root((position - group center) / group size)
///   2     length of channels 0, 1
///   3     side: -1 for a person right of the group center, else 1
///   4, 5  root(displacement from the previous frame / person size)
///   6     length of channels 4, 5
///   7, 8  root((position - the joint's mean position) / person size)
///   9, 10 (position - the person's center in this frame) / person size
///   11    stillness: exp(-3 |displacement| / person size)
///
/// root(v) = v / sqrt(|v|) expands small values and compresses large ones. A center is the mean of
/// the visible joints, over the clip unless stated otherwise. A person's size is the RMS distance
/// of their joints from their per-frame center, and at least a quarter of the group size. The group
/// size is the mean person size, and at least 0.5% of the frame height. Frame 0 uses the
/// displacement of frame 1.
///
/// With `mirror`, each x is multiplied by channel 3, so the group center is on the right.
///
/// keypoints:    [B, N, T, J, 2], NaN where not visible
/// frame_size:   [B, 2]: width, height
/// mean, stddev: [12]
/// returns:      features [B, N, T, J, 12], with no gradient
KeypointFeatures compute_relative_features(const at::Tensor& keypoints,
                                           const at::Tensor& frame_size, bool mirror,
                                           const at::Tensor& mean, const at::Tensor& stddev);

}  // namespace osgar::ops
