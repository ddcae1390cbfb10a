#include "ops/matmul.h"
#include "ops/reference/ops.h"
#include "torch_utils/precision.h"

namespace osgar::ops::reference {

Tensor kmeans(const Tensor& points, const Tensor& present, int64_t cluster_count) {
  const at::NoGradGuard no_grad;
  const Tensor rows = points / points.abs().amax({1, 2}, true).clamp_min(kKmeansMinScale);
  const Tensor is_absent = ~present;
  const auto compute_distances = [&](const Tensor& centers) {  // [B, M, K] -> [B, N, M]
    return (rows.unsqueeze(2) - centers.unsqueeze(1)).square().sum(-1);
  };
  const auto find_first_minimum = [](const Tensor& values) {
    return (values <= values.amin(-1, true) + kKmeansTolerance).to(at::kInt).argmax(-1);
  };
  const auto find_farthest_point = [&](const Tensor& centers) {  // -> [B, 1, K]
    const Tensor index =
        find_first_minimum((-compute_distances(centers).amin(-1)).masked_fill(is_absent, 1));
    return rows.gather(1, index.view({-1, 1, 1}).expand({-1, 1, rows.size(2)}));
  };
  Tensor centers = find_farthest_point(rows.sum(1, true) / present.sum(1).view({-1, 1, 1}));
  for (int64_t m = 1; m < cluster_count; ++m)
    centers = at::cat({centers, find_farthest_point(centers)}, 1);

  const Tensor cluster_ids =
      at::arange(cluster_count, present.options().dtype(at::kLong)).view({1, -1, 1, 1});
  Tensor assignments;
  for (int iteration = 0; iteration < kKmeansIterationCount; ++iteration) {
    assignments = find_first_minimum(compute_distances(centers)).masked_fill(is_absent, -1);
    // This uses a sum, since TF32 would round a GEMM far beyond kKmeansTolerance.
    const Tensor is_member = assignments.unsqueeze(1).unsqueeze(-1) == cluster_ids;  // [B, M, N, 1]
    const Tensor member_count = is_member.sum(2);
    centers =
        at::where(member_count > 0, (rows.unsqueeze(1) * is_member).sum(2) / member_count, centers);
  }
  return assignments;
}

Tensor cluster_by_similarity(const Tensor& tokens, const PackedLayout& sets,
                             int64_t cluster_count) {
  const Tensor similarity =
      ops::compute_gram_matrix(sets.unpack(torch_utils::promote_to_float32(tokens).flatten(1)));
  similarity.diagonal(0, 1, 2).zero_();
  return ops::kmeans(similarity, sets.get_present_mask(tokens.device()), cluster_count);
}

}  // namespace osgar::ops::reference
