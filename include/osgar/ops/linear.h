#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops {

/// The weight and bias of one linear layer, as ops::linear takes them.
struct Affine {
  at::Tensor weight;
  at::Tensor bias;
};

/// The activation of a linear layer: the identity, or ReLU followed by dropout.
struct Activation {
  bool relu = false;
  double dropout = 0;  // requires `relu`
};

/// Returns activation(x weight^T + bias).
///
/// x:       [..., in]
/// weight:  [out, in]
/// bias:    [out], any other trailing dimensions of the output shape, or undefined
/// returns: [..., out]
at::Tensor linear(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                  Activation activation = {});

}  // namespace osgar::ops
