#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

#include "base/hash.h"

// The distributions, shuffle and sine of the standard library are implementation-defined. These
// replacements make a seed produce the same data on every platform.

namespace osgar::data::synthetic {

/// A counter-based RNG. Sample once per statement or in a braced list, to fix the evaluation order.
class PortableRandom {
 public:
  explicit PortableRandom(uint64_t seed) : seed_(seed) {}

  double sample_uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(generate_bits() >> 11) * 0x1p-53;
  }
  bool sample_bernoulli(double probability) { return sample_uniform(0, 1) < probability; }
  int sample_index(int item_count) { return static_cast<int>(generate_bits() % item_count); }

  /// Returns an approximately normal sample with mean 0: the scaled sum of four uniform samples.
  double sample_normal(double stddev) {
    const uint64_t bits = generate_bits();
    const uint64_t sample_sum =
        (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return (static_cast<double>(sample_sum) / 0xffff - 2) * std::numbers::sqrt3 * stddev;
  }

  void shuffle(auto& items) {
    const auto item_count = static_cast<int>(items.size());
    for (int i = item_count; i > 1; --i) std::swap(items[i - 1], items[sample_index(i)]);
  }

 private:
  uint64_t generate_bits() { return hash_combine(seed_, draw_count_++); }

  uint64_t seed_;
  uint64_t draw_count_ = 0;
};

/// Returns the sine of `degrees` as a Taylor series in x, with an absolute error below 0.0002.
inline double sin_degrees(double degrees) {
  const auto half_turn_count = static_cast<int64_t>(degrees / 180 + std::copysign(0.5, degrees));
  const double x = (degrees / 180 - static_cast<double>(half_turn_count)) * std::numbers::pi;
  const double sine = x * (1 + x * x * (-1.0 / 6 + x * x * (1.0 / 120 - x * x * (1.0 / 5040))));
  return half_turn_count % 2 == 0 ? sine : -sine;
}

inline double cos_degrees(double degrees) { return sin_degrees(degrees + 90); }

struct Vector3 {
  double x = 0;
  double y = 0;
  double z = 0;

  Vector3 operator+(const Vector3& rhs) const { return {x + rhs.x, y + rhs.y, z + rhs.z}; }
  Vector3 operator-(const Vector3& rhs) const { return {x - rhs.x, y - rhs.y, z - rhs.z}; }
  Vector3 operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
  [[nodiscard]] double dot(const Vector3& rhs) const { return x * rhs.x + y * rhs.y + z * rhs.z; }
  [[nodiscard]] Vector3 cross(const Vector3& rhs) const {
    return {y * rhs.z - z * rhs.y, z * rhs.x - x * rhs.z, x * rhs.y - y * rhs.x};
  }
  [[nodiscard]] double norm() const { return std::sqrt(dot(*this)); }
  /// Returns the unit vector, or zero for the zero vector.
  [[nodiscard]] Vector3 normalized() const { return *this * (1 / (norm() + 1e-12)); }
};

}  // namespace osgar::data::synthetic
