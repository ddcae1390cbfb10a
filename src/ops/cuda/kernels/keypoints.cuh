#pragma once

#include "common.cuh"

namespace osgar::ops::kernels {
namespace {

struct alignas(8) Point {
  float x, y;

  __device__ Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  __device__ Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  __device__ Point operator*(Point other) const { return {x * other.x, y * other.y}; }
  __device__ Point operator*(float scale) const { return {x * scale, y * scale}; }
  __device__ bool is_visible() const { return !isnan(x); }
  __device__ float get_length() const { return sqrtf(x * x + y * y); }
};

__device__ inline const Point* view_points(const float* coordinates) {
  return reinterpret_cast<const Point*>(coordinates);
}

/// Standardizes and stores the channels of one joint; zeros if the joint is not visible.
template <int kChannelCount>
__device__ void store_features(const FeatureArguments& args, int joint_index, bool is_visible,
                               const float (&channels)[kChannelCount]) {
  Array<float, kChannelCount> features;
  for (int k = 0; k < kChannelCount; ++k)
    features[k] = is_visible ? __fdividef(channels[k] - args.means[k], args.stddevs[k]) : 0;
  store_vector(args.features + joint_index * kChannelCount, features);
}

}  // namespace
}  // namespace osgar::ops::kernels
