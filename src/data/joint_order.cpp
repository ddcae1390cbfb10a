#include "data/joint_order.h"

#include <fmt/format.h>

#include "data/joint_map.h"
#include "data/named_layouts.h"
#include "data/pose/motion_model.h"

namespace osgar::data {
namespace {

constexpr size_t kMaxSampledPoseCount = 1000;
constexpr size_t kMinSampledPoseCount = 5;
// Limits on compute_proportion_error(). Between them, a warning needs a layout that fits better.
constexpr double kMaxPlausibleError = 0.25;
constexpr double kMinImplausibleError = 0.6;

struct BodySegment {
  const char* start;
  const char* end;
  double length;  // typical in an image, relative to the trunk
};

constexpr BodySegment kBodySegments[] = {
    {"left_shoulder", "left_hip", 1},      {"right_shoulder", "right_hip", 1},
    {"left_shoulder", "left_elbow", 0.55}, {"right_shoulder", "right_elbow", 0.55},
    {"left_elbow", "left_wrist", 0.45},    {"right_elbow", "right_wrist", 0.45},
    {"left_hip", "left_knee", 0.75},       {"right_hip", "right_knee", 0.75},
    {"left_knee", "left_ankle", 0.75},     {"right_knee", "right_ankle", 0.75}};

/// Returns the standard deviation, over the body segments, of log(median length / typical length),
/// or nullopt if fewer than half of the segments can be measured.
std::optional<double> compute_proportion_error(const std::deque<Pose>& poses,
                                               std::span<const std::string> joints) {
  std::vector<std::string> endpoints;
  for (const BodySegment& segment : kBodySegments) {
    endpoints.emplace_back(segment.start);
    endpoints.emplace_back(segment.end);
  }
  const JointMap joint_map(joints, endpoints);
  std::vector<std::vector<double>> ratios(std::size(kBodySegments));
  for (size_t i = 0; i < poses.size(); i += 1 + poses.size() / kMaxSampledPoseCount) {
    if (poses[i].keypoints.size() != joints.size()) continue;
    const Keypoints points = joint_map.convert_pose(poses[i].keypoints);
    const double person_size = compute_person_size(poses[i]);
    for (size_t s = 0; s < ratios.size(); ++s) {
      const Point2f start = points[2 * s];
      const Point2f end = points[2 * s + 1];
      const double length = std::hypot(end.x - start.x, end.y - start.y) / person_size;
      if (length > 0) ratios[s].push_back(length / kBodySegments[s].length);
    }
  }
  std::vector<double> log_ratios;
  for (std::vector<double>& values : ratios) {
    if (values.size() < kMinSampledPoseCount) continue;
    const auto median = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, median);
    log_ratios.push_back(std::log(*median));
  }
  if (2 * log_ratios.size() < std::size(kBodySegments)) return std::nullopt;
  const auto count = static_cast<double>(log_ratios.size());
  double mean = 0;
  double variance = 0;
  for (const double value : log_ratios) mean += value / count;
  for (const double value : log_ratios) variance += (value - mean) * (value - mean) / count;
  return std::sqrt(variance);
}

}  // namespace

std::optional<Warning> check_joint_order(const std::deque<Pose>& poses,
                                         std::span<const std::string> joints) {
  const std::optional<double> error = compute_proportion_error(poses, joints);
  if (!error || *error <= kMaxPlausibleError) return std::nullopt;
  std::string best_name;
  double best_error = std::min(*error, kMinImplausibleError) / 2;
  for (const auto& [name, layout] : get_named_layouts()) {
    if (layout.joints.size() != joints.size()) continue;
    const std::optional<double> layout_error = compute_proportion_error(poses, layout.joints);
    if (!layout_error || *layout_error >= best_error) continue;
    best_name = name;
    best_error = *layout_error;
  }
  if (best_name.empty() && *error < kMinImplausibleError) return std::nullopt;
  const std::string remedy =
      best_name.empty() ? "Check the input's layout."
                        : fmt::format("They fit {}: set it as the input's layout.", best_name);
  return Warning{
      "joint_order",
      fmt::format("Limb lengths are implausible in the assumed order of the {} joints. {}",
                  joints.size(), remedy)};
}

}  // namespace osgar::data
