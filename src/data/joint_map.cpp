#include "data/joint_map.h"

#include <fmt/ranges.h>

#include <map>

#include "base/strings.h"
#include "data/joint_names.h"
#include "osgar/data/boxes.h"

namespace osgar::data {
namespace {

/// Joints that can replace each other. Both fields are space-separated joint names.
struct JointSynonyms {
  std::string_view names;             // in order of preference
  std::string_view midpoint_of = {};  // the fallback, if the input has none of `names`
};

constexpr JointSynonyms kJointSynonyms[] = {
    {"head nose head_top top_head"},
    {"neck thorax spine_shoulder shoulder_center", "left_shoulder right_shoulder"},
    {"upper_neck neck neck_base", "left_shoulder right_shoulder"},
    {"torso spine spine_mid", "left_shoulder right_shoulder left_hip right_hip"},
    {"pelvis mid_hip hip hip_center root spine_base", "left_hip right_hip"},
    {"left_wrist left_hand"},
    {"right_wrist right_hand"},
    {"left_ankle left_foot"},
    {"right_ankle right_foot"},
    {"left_big_toe left_foot_index left_toe"},
    {"right_big_toe right_foot_index right_toe"},
};

/// Finds the joints of an input layout by name.
class JointLookup {
 public:
  explicit JointLookup(std::span<const std::string> joints) : joints_(joints) {}

  /// Returns the index of the joint `name`, in the same spelling if possible.
  [[nodiscard]] std::optional<int> find_joint(std::string_view name) const {
    const auto match = std::ranges::find(joints_, name);
    if (match != joints_.end()) return static_cast<int>(match - joints_.begin());
    if (const std::optional<int> index = find_name(joints_, name)) return index;
    if (indices_.empty()) {
      for (int j = 0; j < std::ssize(joints_); ++j)
        indices_.emplace(normalize_joint_name(joints_[j]), j);
    }
    const auto entry = indices_.find(normalize_joint_name(std::string(name)));
    return entry == indices_.end() ? std::nullopt : std::optional(entry->second);
  }

  /// Returns the indices of the joints whose mean approximates the joint `name`; may be empty.
  [[nodiscard]] std::vector<int> find_substitutes(const std::string& name) const {
    for (const auto& [names, midpoint_of] : kJointSynonyms) {
      const std::vector<std::string_view> tokens = split_text(names, " ");
      const std::vector<std::string> synonyms(tokens.begin(), tokens.end());
      if (!JointLookup(synonyms).find_joint(name)) continue;
      for (const std::string& synonym : synonyms) {
        if (const std::optional<int> index = find_joint(synonym)) return {*index};
      }
      std::vector<int> indices;
      for (const std::string_view endpoint : split_text(midpoint_of, " ")) {
        const std::optional<int> index = find_joint(endpoint);
        if (!index) return {};
        indices.push_back(*index);
      }
      return indices;
    }
    return {};
  }

 private:
  std::span<const std::string> joints_;
  mutable std::map<std::string, int> indices_;  // by normalize_joint_name(); built on first use
};

}  // namespace

JointMap::JointMap(std::span<const std::string> input_joints,
                   std::span<const std::string> target_joints) {
  const JointLookup lookup(input_joints);
  computes_box_ = std::ranges::equal(target_joints, get_named_layout("box").joints) &&
                  !lookup.find_joint("top_left");
  if (computes_box_) return;
  for (const std::string& joint : target_joints) {
    if (const std::optional<int> index = lookup.find_joint(joint)) {
      source_indices_.push_back({*index});
      continue;
    }
    std::vector<std::string_view> source_names;
    for (const int index : source_indices_.emplace_back(lookup.find_substitutes(joint)))
      source_names.emplace_back(input_joints[index]);
    if (source_names.empty()) {
      missing_joints_.push_back(joint);
    } else {
      const char* prefix = source_names.size() > 1 ? "the mean of " : "";
      approximations_.push_back(
          fmt::format("{} by {}{}", joint, prefix, fmt::join(source_names, ", ")));
    }
  }
}

Keypoints JointMap::convert_pose(std::span<const Point2f> pose) const {
  if (computes_box_) return compute_padded_box(pose).get_corners();
  Keypoints target_pose;
  target_pose.reserve(source_indices_.size());
  for (const std::vector<int>& indices : source_indices_) {
    Point2f sum;
    for (const int index : indices) sum = {sum.x + pose[index].x, sum.y + pose[index].y};
    const auto count = static_cast<float>(indices.size());
    target_pose.push_back(indices.empty() ? kMissingPoint : Point2f{sum.x / count, sum.y / count});
  }
  return target_pose;
}

std::optional<std::string> JointMap::format_note() const {
  if (computes_box_) return "The layout is box, so each pose was converted to its box.";
  if (approximations_.empty()) return std::nullopt;
  return fmt::format("Joints that the input lacks were approximated: {}.",
                     fmt::join(approximations_, "; "));
}

}  // namespace osgar::data
