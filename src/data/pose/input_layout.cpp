#include "data/pose/input_layout.h"

#include <fmt/ranges.h>

#include "base/strings.h"
#include "data/joint_order.h"
#include "data/named_layouts.h"

namespace osgar::data {
namespace {

/// Returns `assumed` if the limb lengths of `sequence` fit it, or else the only layout that they
/// fit, if it has the model's joints. Otherwise returns `assumed` and adds a warning.
const NamedLayout* select_plausible_layout(PoseSequence& sequence, const NamedLayout* assumed) {
  if (!check_joint_order(sequence.poses, assumed->layout.joints)) return assumed;
  std::vector<const NamedLayout*> candidates;
  for (const NamedLayout& entry : get_named_layouts()) {
    if (entry.layout.size() == assumed->layout.size() &&
        !check_joint_order(sequence.poses, entry.layout.joints))
      candidates.push_back(&entry);
  }
  if (candidates.size() == 1 &&
      JointMap(candidates[0]->layout.joints, sequence.layout.joints).get_missing_joints().empty())
    return candidates[0];
  check_input_joints(sequence.poses, assumed->layout.joints, sequence.warnings);
  return assumed;
}

}  // namespace

std::vector<std::string> list_layout_names() {
  std::vector<std::string> names;
  for (const NamedLayout& entry : get_named_layouts()) names.push_back(entry.name);
  return names;
}

std::vector<std::string> find_layout_joints(std::string_view name) {
  const std::optional<int> index = find_name(list_layout_names(), name);
  return index ? get_named_layouts()[*index].layout.joints : std::vector<std::string>();
}

std::vector<std::string> infer_input_joints(size_t joint_count, bool is_openpose,
                                            PoseSequence& sequence, std::string_view source) {
  // At these counts, a custom layout may reorder the estimator's joints by name.
  constexpr size_t kEstimatorJointCounts[] = {17, 18, 25, 26, 133, 136};
  const std::vector<std::string>& model_joints = sequence.layout.joints;
  const NamedLayout* assumed = find_default_layout(static_cast<int64_t>(joint_count));
  if (model_joints.size() == joint_count) {
    if (!is_openpose && std::ranges::count(kEstimatorJointCounts, joint_count) == 0) {
      sequence.notes.push_back(fmt::format(
          "The input's {} joints are assumed to be in the model's order.", joint_count));
      check_input_joints(sequence.poses, model_joints, sequence.warnings);
      return model_joints;
    }
    for (const NamedLayout& entry : get_named_layouts()) {
      const bool is_possible = !is_openpose || entry.name == "body25b";
      if (is_possible && entry.layout.joints == model_joints) assumed = &entry;
    }
  }
  if (assumed == nullptr) {
    throw_user_error("{}: no built-in layout has {} joints. List their names in data.input_layout.",
                     source, joint_count);
  }
  assumed = select_plausible_layout(sequence, assumed);
  sequence.notes.push_back(
      fmt::format("The input's {} joints are assumed to be {}, as data.input_layout is unset.",
                  joint_count, assumed->name));
  return assumed->layout.joints;
}

LayoutConverter::LayoutConverter(std::span<const std::string> input_joints, const Layout& layout,
                                 std::string_view source)
    : map_(input_joints, layout.joints),
      is_identity_(std::ranges::equal(input_joints, layout.joints)) {
  if (map_.get_missing_joints().empty()) return;
  if (std::ranges::equal(input_joints, get_named_layout("box").joints)) {
    throw_user_error(
        "{}: has boxes, but no keypoints. Use a model with data.layout=box, or provide poses.",
        source);
  }
  throw_user_error(
      "{}: has {} joints, and is missing the model's joints {}. Use a model trained on the input's "
      "layout, or name the input's joints in data.input_layout.",
      source, input_joints.size(), fmt::join(map_.get_missing_joints(), ", "));
}

void LayoutConverter::convert_poses(std::deque<Pose>& poses) const {
  if (is_identity_) return;
  for (Pose& pose : poses) pose.keypoints = map_.convert_pose(pose.keypoints);
  std::erase_if(poses, [](const Pose& pose) { return are_all_missing(pose.keypoints); });
}

void check_input_joints(const std::deque<Pose>& poses, std::span<const std::string> input_joints,
                        std::vector<Warning>& warnings) {
  std::optional<Warning> warning = check_joint_order(poses, input_joints);
  if (!warning) return;
  warning->message += " The key is data.input_layout.";
  warnings.push_back(std::move(*warning));
}

}  // namespace osgar::data
