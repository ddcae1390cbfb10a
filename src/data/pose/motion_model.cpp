#include "data/pose/motion_model.h"

#include <utility>

#include "osgar/data/boxes.h"

namespace osgar::data {
namespace {

constexpr float kVelocityUpdateRate = 0.6;  // the weight of the newest observation

/// Returns the mean velocity of the joints visible in both poses; NaN if there are none.
Point2f compute_velocity(const Pose& source, const Pose& target) {
  Point2f sum;
  int64_t joint_count = 0;
  for (size_t j = 0; j < source.keypoints.size(); ++j) {
    const float dx = target.keypoints[j].x - source.keypoints[j].x;
    if (std::isnan(dx)) continue;
    sum = {sum.x + dx, sum.y + (target.keypoints[j].y - source.keypoints[j].y)};
    ++joint_count;
  }
  if (joint_count == 0) return kMissingPoint;
  const auto divisor =
      static_cast<float>(joint_count * (target.frame_number - source.frame_number));
  return {sum.x / divisor, sum.y / divisor};
}

}  // namespace

double compute_pose_distance(const Pose& source, const Pose& target, Point2f offset,
                             double max_distance) {
  const double max_sum = max_distance * static_cast<double>(source.keypoints.size());
  double distance_sum = 0;
  int joint_count = 0;
  for (size_t j = 0; j < source.keypoints.size(); ++j) {
    const float dx = target.keypoints[j].x - source.keypoints[j].x - offset.x;
    const float dy = target.keypoints[j].y - source.keypoints[j].y - offset.y;
    if (std::isnan(dx)) continue;
    distance_sum += std::sqrt(dx * dx + dy * dy);
    if (distance_sum > max_sum) return kInfiniteDistance;
    ++joint_count;
  }
  return distance_sum < max_distance * joint_count ? distance_sum / joint_count : kInfiniteDistance;
}

double compute_person_size(const Pose& pose) {
  const Box box = compute_bounding_box(pose.keypoints);
  return std::max(box.get_width(), box.get_height());
}

std::vector<std::vector<Pose*>> group_by_frame(PoseSequence& sequence) {
  std::vector<std::vector<Pose*>> frames;
  for (Pose& pose : sequence.poses) {
    if (frames.empty() || frames.back().front()->frame_number != pose.frame_number) {
      const size_t expected_count = frames.empty() ? 0 : frames.back().size();
      frames.emplace_back().reserve(expected_count);
    }
    frames.back().push_back(&pose);
  }
  return frames;
}

double MotionModel::compute_distance(const TrackState& track, const Pose& pose,
                                     double max_distance) const {
  const auto gap = static_cast<double>(pose.frame_number - track.last_pose->frame_number);
  const auto scale = static_cast<float>(
      velocity_weight_ * std::clamp(gap, -max_extrapolated_frames_, max_extrapolated_frames_));
  const Point2f offset{scale * track.velocity.x, scale * track.velocity.y};
  return compute_pose_distance(*track.last_pose, pose, offset, max_distance);
}

void MotionModel::update_track(TrackState& track, const Pose& pose) {
  const Pose* previous_pose = std::exchange(track.last_pose, &pose);
  if (previous_pose == nullptr) return;
  const auto [x, y] = compute_velocity(*previous_pose, pose);
  Point2f& velocity = track.velocity;
  const float norm_product =
      std::sqrt((x * x + y * y) * (velocity.x * velocity.x + velocity.y * velocity.y));
  if (!std::isfinite(norm_product)) return;
  dot_product_sum_ += x * velocity.x + y * velocity.y;
  norm_product_sum_ += norm_product;
  const bool is_predictive = dot_product_sum_ > 0 && norm_product_sum_ > 0;
  const double cosine = is_predictive ? dot_product_sum_ / norm_product_sum_ : 0;
  velocity_weight_ = cosine * cosine;
  velocity.x += kVelocityUpdateRate * (x - velocity.x);
  velocity.y += kVelocityUpdateRate * (y - velocity.y);
}

}  // namespace osgar::data
