#include "ops/reference/ops.h"

namespace osgar::ops::reference {

Tensor add_norm(const Tensor& x, const Tensor& residual, const Tensor& weight, const Tensor& bias,
                double dropout) {
  const Tensor branch = at::dropout(x, dropout, /*train=*/true);
  return at::layer_norm(residual.defined() ? residual + branch : branch, {x.size(-1)}, weight, bias,
                        kNormEpsilon);
}

}  // namespace osgar::ops::reference
