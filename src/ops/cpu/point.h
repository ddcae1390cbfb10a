#pragma once

#include <cmath>

namespace osgar::ops::cpu {

/// A keypoint, laid out as in a tensor of keypoints.
struct Point {
  float x = 0;
  float y = 0;

  [[nodiscard]] bool is_visible() const { return !std::isnan(x); }
  [[nodiscard]] float get_squared_length() const { return x * x + y * y; }
  Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  Point operator*(float factor) const { return {x * factor, y * factor}; }
};

}  // namespace osgar::ops::cpu
