#include "ops/roi_align.h"

#include <ATen/ATen.h>

namespace osgar::ops {
namespace {

using at::Tensor;

/// Returns the interpolation weights along one axis: [F, N] -> [F, N, bin_count, cell_count].
Tensor compute_bin_weights(const Tensor& begin, const Tensor& end, int64_t bin_count,
                           int64_t cell_count) {
  const Tensor fractions = (at::arange(2 * bin_count, begin.options()) + 0.5) / (2 * bin_count);
  const Tensor position =
      (at::lerp(begin.unsqueeze(2), end.unsqueeze(2), fractions) - 0.5).unsqueeze(3);
  const Tensor offset = position.clamp(0, cell_count - 1) - at::arange(cell_count, begin.options());
  const Tensor is_inside = (position >= -1) & (position <= cell_count);
  return ((1 - offset.abs()).relu() * is_inside).unflatten(2, {bin_count, 2}).mean(3);
}

}  // namespace

// Bilinear sampling is separable, so it reduces to two batched GEMMs on any device.
Tensor roi_align(const Tensor& feature_maps, const Tensor& boxes, int64_t bin_count) {
  const auto edges = boxes.detach().unbind(2);
  const Tensor x_weights = compute_bin_weights(edges[0], edges[2], bin_count, feature_maps.size(3));
  const Tensor y_weights = compute_bin_weights(edges[1], edges[3], bin_count, feature_maps.size(2));
  const Tensor rows = y_weights.flatten(1, 2).bmm(feature_maps.movedim(1, 3).flatten(2));
  return x_weights.unsqueeze(2).matmul(
      rows.view({feature_maps.size(0), -1, bin_count, feature_maps.size(3), feature_maps.size(1)}));
}

}  // namespace osgar::ops
