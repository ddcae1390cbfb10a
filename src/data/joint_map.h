#pragma once

#include "osgar/data/keypoints.h"
#include "osgar/data/layout.h"

namespace osgar::data {

/// Converts poses to another layout. Each target joint is the input joint of the same name, in any
/// spelling; else a synonym (`left_hand` for `left_wrist`); else a midpoint (`neck` of the
/// shoulders). The layout `box` is computed from all input joints.
class JointMap {
 public:
  JointMap(std::span<const std::string> input_joints, std::span<const std::string> target_joints);

  /// pose:    [input joints]
  /// returns: [target joints]; missing where a source joint is missing or the input has none
  [[nodiscard]] Keypoints convert_pose(std::span<const Point2f> pose) const;

  /// Returns the target joints that have no source in the input.
  [[nodiscard]] const std::vector<std::string>& get_missing_joints() const {
    return missing_joints_;
  }

  /// Returns a note on the approximated joints, or nullopt if there are none.
  [[nodiscard]] std::optional<std::string> format_note() const;

 private:
  bool computes_box_ = false;
  std::vector<std::vector<int>> source_indices_;  // per target joint, which is their mean
  std::vector<std::string> missing_joints_;
  std::vector<std::string> approximations_;
};

}  // namespace osgar::data
