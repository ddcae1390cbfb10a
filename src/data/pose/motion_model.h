#pragma once

#include "osgar/data/pose/pose_sequence.h"

namespace osgar::data {

constexpr double kInfiniteDistance = std::numeric_limits<double>::infinity();

/// Returns the mean distance from `source`, translated by `offset`, to `target`, over the joints
/// visible in both. It is kInfiniteDistance if there are none or if it is at least `max_distance`.
double compute_pose_distance(const Pose& source, const Pose& target, Point2f offset = {},
                             double max_distance = kInfiniteDistance);

/// Returns the longer side of the bounding box of `pose`.
double compute_person_size(const Pose& pose);

/// Returns pointers to the poses of each frame that has any, in frame order.
std::vector<std::vector<Pose*>> group_by_frame(PoseSequence& sequence);

struct TrackState {
  const Pose* last_pose = nullptr;
  Point2f velocity = {};  // per frame
};

/// Predicts poses at constant velocity, forward or backward in time. The velocity is weighted by
/// how well it has predicted the direction of motion so far, so that jitter is not extrapolated.
class MotionModel {
 public:
  explicit MotionModel(double max_extrapolated_frames)
      : max_extrapolated_frames_(max_extrapolated_frames) {}

  /// Returns compute_pose_distance() from the prediction for `track` to `pose`.
  [[nodiscard]] double compute_distance(const TrackState& track, const Pose& pose,
                                        double max_distance = kInfiniteDistance) const;

  /// Appends `pose`, which must outlive `track`, from another frame than its last pose.
  void update_track(TrackState& track, const Pose& pose);

 private:
  double max_extrapolated_frames_;
  // Sums over all updates, of the estimated and the observed velocity.
  double dot_product_sum_ = 0;
  double norm_product_sum_ = 0;
  double velocity_weight_ = 0;  // the squared ratio of the sums, or 0 if it is negative
};

}  // namespace osgar::data
