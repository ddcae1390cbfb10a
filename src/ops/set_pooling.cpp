#include "ops/set_pooling.h"

#include "ops/backends.h"
#include "ops/validation.h"
#include "torch_utils/precision.h"

namespace osgar::ops {

Tensor pool_set_mean(const Tensor& tokens, const PackedLayout& sets) {
  check_tokens("pool_set_mean", tokens, sets, 3);
  if (select_backend(tokens) == Backend::kCuda && cuda::supports_set_pooling(tokens, sets))
    return cuda::pool_set_mean(tokens, sets);
  return reference::pool_set_mean(tokens, sets);
}

Tensor pool_set_statistics(const Tensor& tokens, const PackedLayout& sets) {
  check_tokens("pool_set_statistics", tokens, sets, 2);
  const Tensor float_tokens = torch_utils::promote_to_float32(tokens);
  if (select_backend(float_tokens) == Backend::kCuda &&
      cuda::supports_set_pooling(float_tokens, sets))
    return cuda::pool_set_statistics(float_tokens, sets);
  return reference::pool_set_statistics(float_tokens, sets);
}

}  // namespace osgar::ops
