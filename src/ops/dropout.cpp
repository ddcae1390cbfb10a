#include "ops/dropout.h"

#include "ops/backends.h"

namespace osgar::ops {

Tensor dropout(const Tensor& x, double rate) {
  TORCH_CHECK(rate >= 0 && rate < 1, "dropout: rate is ", rate, ", expected a value in [0, 1)");
  if (rate == 0) return x;
  const Backend backend = select_backend(x);
  if (backend == Backend::kCuda && cuda::supports_dropout(x)) return cuda::dropout(x, rate);
  if (backend == Backend::kCpu) return cpu::dropout(x, rate);
  return at::dropout(x, rate, /*train=*/true);
}

}  // namespace osgar::ops
