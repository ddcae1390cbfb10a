#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops {

/// Returns ReLU(conv2d(x, weight) + bias + residual), with stride 1 and padding 1.
///
/// x:        [F, in, H, W]; channels-last is fastest
/// weight:   [out, in, 3, 3]
/// bias:     [out]
/// residual: [F, out, H, W], or undefined
at::Tensor conv_relu(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                     const at::Tensor& residual = {});

}  // namespace osgar::ops
