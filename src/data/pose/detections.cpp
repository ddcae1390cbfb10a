#include "data/pose/detections.h"

#include <cmath>
#include <set>
#include <utility>

#include "base/strings.h"
#include "data/named_layouts.h"

namespace osgar::data {
namespace {

bool is_box(std::span<const DetectedJoint> joints) {
  return joints.size() == 4 && joints[0].y == joints[1].y && joints[0].x == joints[3].x &&
         joints[0].x < joints[2].x && joints[0].y < joints[2].y;
}

bool has_person_name(const PoseCategory& category) {
  static const std::vector<std::string> person_names = {"person",     "people",  "human",
                                                        "pedestrian", "player",  "players",
                                                        "athlete",    "referee", "goalkeeper"};
  return std::ranges::any_of(split_text(category.name, " _-"), [](std::string_view word) {
    return find_name(person_names, word).has_value();
  });
}

/// The ranking of a category as the one that certainly contains people.
struct CategoryRank {
  bool has_person_name = false;
  bool has_skeleton_layout = false;  // a built-in layout other than `box` has its joint count
  int64_t pose_count = 0;
  size_t joint_count = 0;

  auto operator<=>(const CategoryRank&) const = default;
};

/// Returns whether `category` contains people, given that `reference` does and has as many joints.
bool is_person_category(const PoseCategory& category, const PoseCategory& reference) {
  if (!category.joint_names.empty() && !reference.joint_names.empty()) {
    return category.joint_names == reference.joint_names;
  }
  return category.name.empty() || has_person_name(category) || !has_person_name(reference);
}

}  // namespace

void Detection::set_box(const Box& box) {
  joints.clear();
  for (const auto [x, y] : box.get_corners()) joints.push_back({x, y});
}

void add_detection(const Detection& detection, const PoseOptions& options, PoseFile& file) {
  const auto min_person_confidence = static_cast<float>(options.min_person_confidence);
  const auto min_joint_confidence = static_cast<float>(options.min_joint_confidence);
  if (min_person_confidence > 0 && detection.confidence < min_person_confidence) {
    ++file.statistics.low_confidence_person_count;
    return;
  }
  const bool has_corners = is_box(detection.joints);
  Keypoints keypoints(detection.joints.size(), kMissingPoint);
  for (size_t j = 0; j < keypoints.size(); ++j) {
    const auto [x, y, confidence] = detection.joints[j];
    const bool is_placeholder = x == y && (x == 0 || x == -1) && !has_corners;
    if (is_placeholder || !std::isfinite(x + y) || !(confidence > 0)) continue;
    if (confidence < min_joint_confidence) {
      ++file.statistics.low_confidence_joint_count;
    } else {
      keypoints[j] = {x, y};
    }
  }
  if (are_all_missing(keypoints)) return;
  file.poses.push_back({detection.frame_number, detection.track_id, std::move(keypoints)});
  file.category_ids.push_back(detection.category_id);
}

void select_person_categories(PoseFile& file) {
  const std::vector<int64_t> category_ids = std::exchange(file.category_ids, {});
  if (category_ids.empty()) return;
  std::map<int64_t, CategoryRank> ranks;
  for (size_t i = 0; i < category_ids.size(); ++i) {
    CategoryRank& rank = ranks[category_ids[i]];
    ++rank.pose_count;
    rank.joint_count = file.poses[i].keypoints.size();
  }
  for (auto& [id, rank] : ranks) {
    rank.has_person_name = has_person_name(file.categories[id]);
    const NamedLayout* layout = find_default_layout(static_cast<int64_t>(rank.joint_count));
    rank.has_skeleton_layout = layout != nullptr && layout->name != "box";
  }
  const auto& [reference_id, reference_rank] =
      *std::ranges::max_element(ranks, {}, [](const auto& entry) { return entry.second; });
  const PoseCategory& reference = file.categories[reference_id];
  if (!reference.joint_names.empty()) file.joint_names = reference.joint_names;

  std::set<int64_t> other_ids;
  for (const auto& [id, rank] : ranks) {
    const bool has_same_size = rank.joint_count == reference_rank.joint_count;
    if (!has_same_size || !is_person_category(file.categories[id], reference)) other_ids.insert(id);
  }
  if (other_ids.empty()) return;
  for (size_t i = 0; i < category_ids.size(); ++i) {
    if (other_ids.contains(category_ids[i])) file.poses[i].keypoints.clear();
  }
  file.statistics.other_category_count += static_cast<int64_t>(
      std::erase_if(file.poses, [](const Pose& pose) { return pose.keypoints.empty(); }));
}

}  // namespace osgar::data
