#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops {

constexpr double kNormEpsilon = 1e-5;

/// Returns LayerNorm(residual + dropout(x)), normalized over the last dimension.
///
/// x, residual:  [..., D]; `residual` may be undefined
/// weight, bias: [D]
at::Tensor add_norm(const at::Tensor& x, const at::Tensor& residual, const at::Tensor& weight,
                    const at::Tensor& bias, double dropout);

}  // namespace osgar::ops
