#include "ops/conv.h"

#include "ops/backends.h"

namespace osgar::ops {

Tensor conv_relu(const Tensor& x, const Tensor& weight, const Tensor& bias,
                 const Tensor& residual) {
  TORCH_CHECK(x.dim() == 4 && weight.sizes() == at::IntArrayRef({bias.numel(), x.size(1), 3, 3}),
              "conv_relu: x, weight and bias have shapes ", x.sizes(), ", ", weight.sizes(),
              " and ", bias.sizes(), ", expected [F, in, H, W], [out, in, 3, 3] and [out]");
  if (select_backend(x) == Backend::kCpu && cpu::supports_conv_relu(weight))
    return cpu::conv_relu(x, weight, bias, residual);
  return reference::conv_relu(x, weight, bias, residual);
}

}  // namespace osgar::ops
