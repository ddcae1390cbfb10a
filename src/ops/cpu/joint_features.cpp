#include <ATen/Parallel.h>

#include <array>
#include <cmath>

#include "ops/cpu/ops.h"
#include "ops/cpu/point.h"

namespace osgar::ops::cpu {
namespace {

using Channels = std::array<float, kJointChannelCount>;

struct Standardization {
  Channels mean;
  Channels inverse_stddev;
};

/// Writes the features of one person in one frame to `output`.
void compute_pose_features(const Point* pose_points, const Point* previous_points,
                           int64_t joint_count, Point frame_size,
                           const Standardization& standardization, Channels* output) {
  Point sum{0, 0};
  Point min_corner{INFINITY, INFINITY};
  Point max_corner{-INFINITY, -INFINITY};
  float visible_count = 0;
  for (int64_t j = 0; j < joint_count; ++j) {
    const Point point = pose_points[j];
    if (!point.is_visible()) continue;
    sum = sum + point;
    min_corner = {std::min(min_corner.x, point.x), std::min(min_corner.y, point.y)};
    max_corner = {std::max(max_corner.x, point.x), std::max(max_corner.y, point.y)};
    ++visible_count;
  }
  std::fill_n(output, joint_count, Channels{});
  if (visible_count == 0) return;
  const Point center{sum.x / visible_count, sum.y / visible_count};
  const auto [width, height] = frame_size;
  const float pose_size = std::max({max_corner.x - min_corner.x, max_corner.y - min_corner.y,
                                    static_cast<float>(kMinPersonSize) * height});

  float stillness_sum = 0;
  for (int64_t j = 0; j < joint_count; ++j) {
    const Point point = pose_points[j];
    if (!point.is_visible()) continue;
    const Point motion = previous_points[j].is_visible() ? point - previous_points[j] : Point{0, 0};
    const float stillness = std::exp(
        -kJointStillnessRate * std::sqrt(motion.x * motion.x + motion.y * motion.y) / pose_size);
    stillness_sum += stillness;
    output[j] = {point.x / width,
                 point.y / height,
                 motion.x / width,
                 motion.y / height,
                 (point.x - center.x) / pose_size,
                 (point.y - center.y) / pose_size,
                 stillness,
                 0};
  }
  for (int64_t j = 0; j < joint_count; ++j) {
    if (!pose_points[j].is_visible()) continue;
    output[j].back() = stillness_sum / visible_count;
    for (int64_t c = 0; c < kJointChannelCount; ++c) {
      output[j][c] = (output[j][c] - standardization.mean[c]) * standardization.inverse_stddev[c];
    }
  }
}

}  // namespace

Tensor compute_joint_features(const Tensor& keypoints, const Tensor& frame_size, const Tensor& mean,
                              const Tensor& stddev) {
  Standardization standardization{};
  for (int64_t c = 0; c < kJointChannelCount; ++c) {
    standardization.mean[c] = mean.accessor<float, 1>()[c];
    standardization.inverse_stddev[c] = 1 / stddev.accessor<float, 1>()[c];
  }
  const std::array inputs{keypoints.contiguous(), frame_size.contiguous()};
  const int64_t person_count = keypoints.size(1);
  const int64_t frame_count = keypoints.size(2);
  const int64_t joint_count = keypoints.size(3);
  Tensor features =
      at::empty({keypoints.size(0), person_count, frame_count, joint_count, kJointChannelCount},
                keypoints.options());
  const auto* points = static_cast<const Point*>(inputs[0].const_data_ptr());
  const auto* frame_sizes = static_cast<const Point*>(inputs[1].const_data_ptr());
  auto* output = static_cast<Channels*>(features.data_ptr());
  const int64_t pose_count = keypoints.size(0) * person_count * frame_count;
  at::parallel_for(0, pose_count, 32, [&](int64_t begin, int64_t end) {
    for (int64_t pose = begin; pose < end; ++pose) {
      const Point* pose_points = points + pose * joint_count;
      compute_pose_features(pose_points,
                            pose % frame_count == 0 ? pose_points : pose_points - joint_count,
                            joint_count, frame_sizes[pose / frame_count / person_count],
                            standardization, output + pose * joint_count);
    }
  });
  return features;
}

}  // namespace osgar::ops::cpu
