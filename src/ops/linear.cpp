#include "osgar/ops/linear.h"

#include "ops/backends.h"
#include "ops/validation.h"

namespace osgar::ops {

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Activation activation) {
  check_affine("linear", x.sizes(), weight, bias);
  TORCH_CHECK(activation.relu || activation.dropout == 0,
              "linear: activation.dropout=", activation.dropout, " requires activation.relu");
  const Backend backend = select_backend(x);
  if (backend == Backend::kCuda) {
    const std::vector<cuda::DenseLayer> layers = {{{weight, bias}, activation}};
    if (cuda::supports_dense_layers(x, layers)) return cuda::apply_dense_layers(x, layers);
  }
  if (backend == Backend::kCpu && x.numel() > 0) return cpu::linear(x, weight, bias, activation);
  return reference::linear(x, weight, bias, activation);
}

}  // namespace osgar::ops
