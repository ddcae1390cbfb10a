#pragma once

#include "osgar/data/pose/pose_sequence.h"

namespace osgar::data {

/// Returns the warning `joint_order` if the limb lengths of `poses` are implausible for a person
/// whose keypoints are `joints`. It names the built-in layout of that size that fits, if any.
std::optional<Warning> check_joint_order(const std::deque<Pose>& poses,
                                         std::span<const std::string> joints);

}  // namespace osgar::data
