#include "ops/cuda/autograd.h"
#include "ops/cuda/ops.h"
#include "ops/cuda/tokens.h"

namespace osgar::ops::cuda {

bool supports_cluster_by_similarity(const Tensor& tokens, const PackedLayout& sets,
                                    int64_t cluster_count) {
  return is_padded(tokens, sets) &&
         std::max(sets.get_slot_count(), cluster_count) <= kernels::kMaxKmeansPointCount;
}

Tensor cluster_by_similarity(const Tensor& tokens, const PackedLayout& sets,
                             int64_t cluster_count) {
  const ForwardGuard forward_guard;
  Tensor group_indices = tokens.new_empty({sets.get_set_count(), sets.get_slot_count()}, at::kLong);
  launch<kernels::Subgroups>(tokens, make_aligned(tokens), get_slot_mask(sets),
                             get_token_shape(tokens, sets), cluster_count, kKmeansIterationCount,
                             kKmeansTolerance, group_indices);
  return group_indices;
}

}  // namespace osgar::ops::cuda
