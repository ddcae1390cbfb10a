#include "ops/add_norm.h"

#include "ops/backends.h"

namespace osgar::ops {

Tensor add_norm(const Tensor& x, const Tensor& residual, const Tensor& weight, const Tensor& bias,
                double dropout) {
  TORCH_CHECK(!residual.defined() || residual.sizes() == x.sizes(), "add_norm: residual has shape ",
              residual.sizes(), ", expected ", x.sizes());
  TORCH_CHECK(weight.sizes() == at::IntArrayRef{x.size(-1)} && bias.sizes() == weight.sizes(),
              "add_norm: weight and bias have shapes ", weight.sizes(), " and ", bias.sizes(),
              ", expected [", x.size(-1), "]");
  const Backend backend = select_backend(x);
  if (backend == Backend::kCuda && cuda::supports_add_norm(x))
    return cuda::add_norm(x, residual, weight, bias, dropout);
  if (backend == Backend::kCpu && residual.defined())
    return cpu::add_norm(x, residual, weight, bias, dropout);
  return reference::add_norm(x, residual, weight, bias, dropout);
}

}  // namespace osgar::ops
