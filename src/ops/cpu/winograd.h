#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops::cpu {

// 3 x 3 convolutions by Winograd's F(4 x 4, 3 x 3), with a quarter of the multiplications (Lavin
// and Gray 2016). Maps are contiguous [F, H, W, C], with C a multiple of kPanelWidth.

struct ConvolveOptions {
  at::Tensor bias = {};      // [out]; if defined, ReLU is applied
  at::Tensor residual = {};  // [F, H, W, out], added before ReLU
  bool is_flipped = false;   // rotates the kernel by 180 degrees
};

/// Returns the convolution of `x` [F, H, W, in] with `kernel` [3, 3, in, out].
at::Tensor compute_convolution(const at::Tensor& x, const at::Tensor& kernel,
                               const ConvolveOptions& options);

/// Returns the gradient [3, 3, in, out] of the kernel, for the output gradient `dy`.
at::Tensor compute_kernel_gradient(const at::Tensor& x, const at::Tensor& dy);

}  // namespace osgar::ops::cpu
