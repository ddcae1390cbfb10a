#pragma once

#include <string_view>

#include "osgar/ops/packed_layout.h"

// Argument checks that several ops share. Each throws c10::Error, prefixed with `op_name`.

namespace osgar::ops {

/// Requires keypoints [B, N, T, J, 2] and frame_size [B, 2].
inline void check_keypoints(std::string_view op_name, const at::Tensor& keypoints,
                            const at::Tensor& frame_size) {
  TORCH_CHECK(keypoints.dim() == 5 && keypoints.size(4) == 2 &&
                  frame_size.sizes() == at::IntArrayRef({keypoints.size(0), 2}),
              op_name, ": keypoints and frame_size have shapes ", keypoints.sizes(), " and ",
              frame_size.sizes(), ", expected [B, N, T, J, 2] and [B, 2]");
}

/// Requires mean and stddev [channel_count].
inline void check_statistics(std::string_view op_name, const at::Tensor& mean,
                             const at::Tensor& stddev, int64_t channel_count) {
  TORCH_CHECK(mean.numel() == channel_count && stddev.numel() == channel_count, op_name,
              ": mean and stddev have shapes ", mean.sizes(), " and ", stddev.sizes(),
              ", expected [", channel_count, "]");
}

/// Requires `dimension_count` dimensions, of which the first is the rows of `sets`.
inline void check_tokens(std::string_view op_name, const at::Tensor& tokens,
                         const PackedLayout& sets, int64_t dimension_count) {
  TORCH_CHECK(tokens.dim() == dimension_count && tokens.size(0) == sets.get_row_count(), op_name,
              ": tokens has shape ", tokens.sizes(), ", expected ", dimension_count,
              " dimensions and ", sets.get_row_count(), " rows");
}

/// Requires weight [out, in] and a bias that is undefined or has the trailing dimensions of the
/// output, for an input of `input_shape` [..., in]. Returns the output shape.
inline at::DimVector check_affine(std::string_view op_name, at::IntArrayRef input_shape,
                                  const at::Tensor& weight, const at::Tensor& bias) {
  TORCH_CHECK(weight.dim() == 2 && weight.size(1) == input_shape.back(), op_name,
              ": weight has shape ", weight.sizes(), ", expected [out, ", input_shape.back(), "]");
  at::DimVector output_shape(input_shape);
  output_shape.back() = weight.size(0);
  TORCH_CHECK(
      !bias.defined() ||
          (bias.dim() > 0 && bias.dim() <= std::ssize(output_shape) &&
           bias.sizes() == at::IntArrayRef(output_shape).slice(output_shape.size() - bias.dim())),
      op_name, ": bias has shape ", bias.sizes(), ", expected trailing dimensions of ",
      at::IntArrayRef(output_shape));
  return output_shape;
}

}  // namespace osgar::ops
