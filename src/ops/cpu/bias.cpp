#include "ops/cpu/bias.h"

#include <ATen/ATen.h>

#include "ops/cpu/kernel.h"

namespace osgar::ops::cpu {
namespace {

OSGAR_VECTORIZED void add_rows(BiasTile tile, float* __restrict y, const float* bias,
                               float lower_bound) {
  int64_t bias_row = tile.first_row % tile.period;
  for (int64_t r = 0; r < tile.row_count; ++r, y += tile.width) {
    const float* bias_values = bias + bias_row * tile.width;
    for (int64_t i = 0; i < tile.width; ++i) y[i] = std::max(y[i] + bias_values[i], lower_bound);
    if (++bias_row == tile.period) bias_row = 0;
  }
}

OSGAR_VECTORIZED void sum_rows(BiasTile tile, const float* dy, float* __restrict sums) {
  int64_t bias_row = tile.first_row % tile.period;
  for (int64_t r = 0; r < tile.row_count; ++r, dy += tile.width) {
    float* row_sums = sums + bias_row * tile.width;
    for (int64_t i = 0; i < tile.width; ++i) row_sums[i] += dy[i];
    if (++bias_row == tile.period) bias_row = 0;
  }
}

}  // namespace

void add_bias(BiasTile tile, float* y, const float* bias, bool use_relu) {
  add_rows(tile, y, bias, use_relu ? 0.0F : -std::numeric_limits<float>::infinity());
}

void sum_bias_gradient(BiasTile tile, const float* dy, float* sums) { sum_rows(tile, dy, sums); }

at::Tensor get_bias_or_zeros(const at::Tensor& weight, const at::Tensor& bias) {
  return bias.defined() ? bias.contiguous() : at::zeros({weight.size(0)}, weight.options());
}

}  // namespace osgar::ops::cpu
