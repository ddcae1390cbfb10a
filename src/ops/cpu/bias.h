#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops::cpu {

/// A range of output rows of `width` values. Output row r uses bias row r % `period`.
struct BiasTile {
  int64_t first_row;
  int64_t row_count;
  int64_t width;
  int64_t period;
};

/// Adds `bias` to `y` in place, then applies ReLU if `use_relu`. NaN propagates.
void add_bias(BiasTile tile, float* y, const float* bias, bool use_relu);

/// Adds each row of `dy` to the row of `sums` that corresponds to its bias row.
void sum_bias_gradient(BiasTile tile, const float* dy, float* sums);

at::Tensor get_bias_or_zeros(const at::Tensor& weight, const at::Tensor& bias);

}  // namespace osgar::ops::cpu
