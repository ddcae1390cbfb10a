#include <algorithm>
#include <cmath>
#include <span>

#include "ops/cpu/kernel.h"
#include "ops/cpu/ops.h"

namespace osgar::ops::cpu {
namespace {

OSGAR_VECTORIZED float compute_squared_distance(const float* lhs, const float* rhs, int64_t width) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < width; ++i) sum += (lhs[i] - rhs[i]) * (lhs[i] - rhs[i]);
  return sum;
}

/// Returns the first index within kKmeansTolerance of the minimum of `values`; 0 if all are NaN.
int64_t find_first_minimum(std::span<const float> values) {
  const float limit = std::ranges::min(values) + kKmeansTolerance;
  const auto match = std::ranges::find_if(values, [&](float value) { return value <= limit; });
  return (match - values.begin()) % std::ssize(values);
}

/// Runs k-means on the present points of one clip.
class Kmeans {
 public:
  Kmeans(std::vector<float> points, int64_t width, int64_t cluster_count)
      : points_(std::move(points)),
        width_(width),
        cluster_count_(cluster_count),
        assignments_(points_.size() / width, 0),
        centers_(cluster_count * width) {
    float max_magnitude = kKmeansMinScale;
    for (const float value : points_) max_magnitude = std::max(max_magnitude, std::abs(value));
    for (float& value : points_) value /= max_magnitude;
    update_centers();  // all points start in cluster 0, so its center is their mean
    seed_center(0, 1);
    for (int64_t m = 1; m < cluster_count; ++m) seed_center(m, m);
    for (int iteration = 0; iteration < kKmeansIterationCount; ++iteration) {
      if (!assign_points() && iteration > 0) break;  // converged
      update_centers();
    }
  }

  [[nodiscard]] int64_t get_cluster(int64_t index) const { return assignments_[index]; }

 private:
  [[nodiscard]] float compute_distance(size_t point_index, int64_t center_index) const {
    return compute_squared_distance(&points_[point_index * width_],
                                    &centers_[center_index * width_], width_);
  }

  /// Sets center `center_index` to the point farthest from the first `seeded_count` centers.
  void seed_center(int64_t center_index, int64_t seeded_count) {
    std::vector<float> negated_distances(assignments_.size(), -INFINITY);
    for (size_t p = 0; p < negated_distances.size(); ++p) {
      for (int64_t m = 0; m < seeded_count; ++m)
        negated_distances[p] = std::max(negated_distances[p], -compute_distance(p, m));
    }
    std::copy_n(&points_[find_first_minimum(negated_distances) * width_], width_,
                &centers_[center_index * width_]);
  }

  /// Assigns each point to its nearest center. Returns whether any assignment changed.
  bool assign_points() {
    bool has_changed = false;
    std::vector<float> distances(cluster_count_);
    for (size_t p = 0; p < assignments_.size(); ++p) {
      for (int64_t m = 0; m < cluster_count_; ++m) distances[m] = compute_distance(p, m);
      const int64_t nearest_cluster = find_first_minimum(distances);
      has_changed |= std::exchange(assignments_[p], nearest_cluster) != nearest_cluster;
    }
    return has_changed;
  }

  void update_centers() {
    for (int64_t m = 0; m < cluster_count_; ++m) {
      const auto member_count = static_cast<float>(std::ranges::count(assignments_, m));
      if (member_count == 0) continue;
      const std::span center(&centers_[m * width_], width_);
      std::ranges::fill(center, 0.0F);
      for (size_t p = 0; p < assignments_.size(); ++p) {
        if (assignments_[p] == m) add_in_place(center.data(), &points_[p * width_], width_);
      }
      for (float& value : center) value /= member_count;
    }
  }

  std::vector<float> points_;
  int64_t width_;
  int64_t cluster_count_;
  std::vector<int64_t> assignments_;
  std::vector<float> centers_;
};

}  // namespace

Tensor kmeans(const Tensor& points, const Tensor& present, int64_t cluster_count) {
  const Tensor contiguous_points = points.contiguous();
  const Tensor contiguous_present = present.contiguous();
  const int64_t slot_count = points.size(1);
  const int64_t width = points.size(2);
  Tensor assignments = at::empty(present.sizes(), at::kLong);
  const auto* point_data = contiguous_points.const_data_ptr<float>();
  const auto* is_present = contiguous_present.const_data_ptr<bool>();
  auto* output = assignments.data_ptr<int64_t>();
  at::parallel_for(0, points.size(0), 8, [&](int64_t begin, int64_t end) {
    for (int64_t first_slot = begin * slot_count; first_slot < end * slot_count;
         first_slot += slot_count) {
      std::vector<float> present_points;
      for (int64_t n = first_slot; n < first_slot + slot_count; ++n) {
        if (is_present[n])
          present_points.insert(present_points.end(), point_data + n * width,
                                point_data + (n + 1) * width);
      }
      TORCH_CHECK(!present_points.empty(), "kmeans: present[", first_slot / slot_count,
                  "] is all false");
      const Kmeans clustering(std::move(present_points), width, cluster_count);
      for (int64_t n = first_slot, p = 0; n < first_slot + slot_count; ++n) {
        output[n] = is_present[n] ? clustering.get_cluster(p++) : -1;
      }
    }
  });
  return assignments;
}

}  // namespace osgar::ops::cpu
