#include "data/pose/coordinates.h"

namespace osgar::data {
namespace {

constexpr float kMaxRelativeCoordinate = 100;  // in frame sizes
constexpr float kOutlierCoordinate = 2;        // in frame sizes; also bounds normalized coordinates
constexpr float kMinNormalizedCoordinate = -0.25;

// Every comparison below is false for a missing joint.

bool is_beyond(Point2f point, FrameSize size, float factor) {
  return std::abs(point.x) > factor * size.width || std::abs(point.y) > factor * size.height;
}

bool is_outside(Point2f point, FrameSize size) {
  return point.x < 0 || point.y < 0 || point.x > size.width || point.y > size.height;
}

struct UnitCounts {
  int64_t joint_count = 0;
  int64_t normalized_joint_count = 0;   // of small magnitude
  int64_t negative_joint_count = 0;     // below kMinNormalizedCoordinate
  int64_t normalized_person_count = 0;  // with only such small joints
};

UnitCounts count_units(const std::deque<Pose>& poses) {
  UnitCounts counts;
  for (const Pose& pose : poses) {
    bool has_pixels = false;
    for (const Point2f point : pose.keypoints) {
      if (point.is_missing()) continue;
      const bool is_pixel = is_beyond(point, {1, 1}, kOutlierCoordinate);
      has_pixels |= is_pixel;
      ++counts.joint_count;
      counts.normalized_joint_count += is_pixel ? 0 : 1;
      counts.negative_joint_count += std::min(point.x, point.y) < kMinNormalizedCoordinate ? 1 : 0;
    }
    counts.normalized_person_count += has_pixels ? 0 : 1;
  }
  return counts;
}

void count_positions(const Pose& pose, FrameSize size, PoseStatistics& statistics) {
  int64_t outlier_count = 0;
  for (const Point2f point : pose.keypoints) {
    statistics.outside_joint_count += is_outside(point, size) ? 1 : 0;
    statistics.transposed_outside_joint_count += is_outside({point.y, point.x}, size) ? 1 : 0;
    outlier_count += is_beyond(point, size, kOutlierCoordinate) ? 1 : 0;
  }
  statistics.outlier_joint_count += outlier_count;
  statistics.outlier_person_count += outlier_count > 0 ? 1 : 0;
}

}  // namespace

void check_coordinate_limit(std::span<const Point2f> keypoints, FrameSize size,
                            std::string_view source) {
  for (const Point2f point : keypoints) {
    if (!is_beyond(point, size, kMaxRelativeCoordinate)) continue;
    throw_user_error(
        "{} has a joint at ({}, {}), over {} times beyond its {}x{} frame. Correct the coordinates "
        "or the frame size.",
        source, point.x, point.y, kMaxRelativeCoordinate, size.width, size.height);
  }
}

void convert_to_pixels(PoseSequence& sequence, PoseStatistics& statistics,
                       std::string_view source) {
  const FrameSize size = sequence.size;
  const UnitCounts counts = count_units(sequence.poses);
  const bool is_frame_in_pixels = size.width > kOutlierCoordinate;
  if (is_frame_in_pixels && 2 * counts.normalized_joint_count > counts.joint_count) {
    if (10 * counts.negative_joint_count > counts.joint_count) {
      throw_user_error(
          "{}: the coordinates are neither pixels nor in [0, 1]: {} of {} joints are below {}. "
          "Provide pixels.",
          source, counts.negative_joint_count, counts.joint_count, kMinNormalizedCoordinate);
    }
    for (Pose& pose : sequence.poses) {
      for (Point2f& point : pose.keypoints) point = {point.x * size.width, point.y * size.height};
    }
    sequence.notes.emplace_back("The coordinates are normalized, and were scaled to pixels.");
  } else if (is_frame_in_pixels) {
    statistics.unscaled_person_count += counts.normalized_person_count;
  }
  statistics.person_count += std::ssize(sequence.poses);
  statistics.joint_count += counts.joint_count;
  for (const Pose& pose : sequence.poses) count_positions(pose, size, statistics);
  if (statistics.outlier_joint_count == 0) return;
  for (const Pose& pose : sequence.poses) check_coordinate_limit(pose.keypoints, size, source);
}

}  // namespace osgar::data
