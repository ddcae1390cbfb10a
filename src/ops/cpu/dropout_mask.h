#pragma once

#include <cstdint>

namespace osgar::ops::cpu {

/// A counter-based dropout mask: each bit is a hash of the key, the row and the column, so any
/// thread can generate any part of it, and the backward pass regenerates it.
class DropoutMask {
 public:
  DropoutMask(double rate, int64_t key);

  /// Returns a new key from this thread's CPU generator. Draws nothing if `rate` is 0.
  static int64_t draw_key(double rate);

  /// Returns the factor for retained values, 1 / (1 - rate).
  [[nodiscard]] float get_scale() const { return scale_; }

  /// Applies the mask of `row` to `values` in place.
  void apply(int64_t row, float* values, int64_t value_count) const;

 private:
  uint64_t key_;
  uint32_t threshold_;  // a value is dropped if its 16 random bits are below this
  float scale_;
};

}  // namespace osgar::ops::cpu
