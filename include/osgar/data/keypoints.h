#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace osgar::data {

constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();

/// The position of one joint. Both coordinates are kMissing if the joint is not visible.
struct Point2f {
  float x = 0;
  float y = 0;

  [[nodiscard]] bool is_missing() const { return std::isnan(x); }
  auto operator<=>(const Point2f&) const = default;
};
static_assert(sizeof(Point2f) == 2 * sizeof(float), "points are hashed and copied as floats");

constexpr Point2f kMissingPoint = {kMissing, kMissing};

/// A pose [J], or a track [T, J] in row-major order.
using Keypoints = std::vector<Point2f>;

inline bool are_all_missing(std::span<const Point2f> keypoints) {
  return std::ranges::all_of(keypoints, [](Point2f point) { return point.is_missing(); });
}

/// A non-owning [T, J] view of a track. `Point` is Point2f or const Point2f.
template <typename Point>
class TrackView {
 public:
  TrackView(std::span<Point> keypoints, int64_t joint_count)
      : keypoints_(keypoints), joint_count_(joint_count) {}

  [[nodiscard]] int64_t get_frame_count() const { return std::ssize(keypoints_) / joint_count_; }
  std::span<Point> operator[](int64_t frame_index) const {
    return keypoints_.subspan(frame_index * joint_count_, joint_count_);
  }

 private:
  std::span<Point> keypoints_;
  int64_t joint_count_;
};
TrackView(Keypoints&, int64_t) -> TrackView<Point2f>;
TrackView(const Keypoints&, int64_t) -> TrackView<const Point2f>;

}  // namespace osgar::data
