#include "ops/reference/ops.h"

namespace osgar::ops::reference {

Tensor conv_relu(const Tensor& x, const Tensor& weight, const Tensor& bias,
                 const Tensor& residual) {
  const Tensor y = at::conv2d(x, weight, bias, /*stride=*/1, /*padding=*/1);
  return (residual.defined() ? y.add_(residual) : y).relu_();
}

}  // namespace osgar::ops::reference
