#include "ops/reference/ops.h"

namespace osgar::ops::reference {

Tensor pool_set_mean(const Tensor& tokens, const PackedLayout& sets) {
  return sets.mean(tokens.sum(1)) / tokens.size(1);
}

Tensor pool_set_statistics(const Tensor& tokens, const PackedLayout& sets) {
  const Tensor mean = sets.mean(tokens);
  const Tensor maximum = sets.max(tokens, /*split_tied_gradient=*/true);
  const Tensor variance = (sets.mean(tokens.square()) - mean.square()).relu();
  return at::cat({mean, maximum, (variance + kSetVarianceEpsilon).sqrt()}, 1);
}

}  // namespace osgar::ops::reference
