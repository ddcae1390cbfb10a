#pragma once

#include "data/joint_map.h"
#include "osgar/data/pose/pose_file.h"

// Identifies the joints of pose input, and converts them to a model's layout.

namespace osgar::data {

std::vector<std::string> list_layout_names();

/// Returns the joints of the built-in layout `name`, or none if there is no such layout.
std::vector<std::string> find_layout_joints(std::string_view name);

/// Returns the names of the `joint_count` joints of the poses of `sequence`, which are in pixels,
/// and adds a note on the assumption, and a warning if it is implausible. Throws UserError if no
/// layout has that many joints.
std::vector<std::string> infer_input_joints(size_t joint_count, bool is_openpose,
                                            PoseSequence& sequence, std::string_view source);

/// Converts poses of `input_joints` to `layout`.
class LayoutConverter {
 public:
  /// Throws UserError, starting with `source`, if a joint of `layout` cannot be derived.
  LayoutConverter(std::span<const std::string> input_joints, const Layout& layout,
                  std::string_view source);

  /// Converts `poses` in place, and removes those that have no visible joint left.
  void convert_poses(std::deque<Pose>& poses) const;
  [[nodiscard]] std::optional<std::string> format_note() const { return map_.format_note(); }

 private:
  JointMap map_;
  bool is_identity_;
};

/// Appends any warning of check_joint_order() to `warnings`, with the key that sets the order.
void check_input_joints(const std::deque<Pose>& poses, std::span<const std::string> input_joints,
                        std::vector<Warning>& warnings);

}  // namespace osgar::data
