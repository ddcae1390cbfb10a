#include "ops/kmeans.h"

#include "ops/backends.h"
#include "ops/validation.h"
#include "torch_utils/precision.h"

namespace osgar::ops {

Tensor kmeans(const Tensor& points, const Tensor& present, int64_t cluster_count) {
  TORCH_CHECK(points.dim() == 3 && present.sizes() == points.sizes().slice(0, 2),
              "kmeans: points and present have shapes ", points.sizes(), " and ", present.sizes(),
              ", expected [B, N, K] and [B, N]");
  if (select_backend(points) == Backend::kCpu) return cpu::kmeans(points, present, cluster_count);
  return reference::kmeans(points, present, cluster_count);
}

Tensor cluster_by_similarity(const Tensor& tokens, const PackedLayout& sets,
                             int64_t cluster_count) {
  check_tokens("cluster_by_similarity", tokens, sets, 3);
  if (select_backend(tokens) == Backend::kCuda &&
      cuda::supports_cluster_by_similarity(tokens, sets, cluster_count)) {
    return cuda::cluster_by_similarity(tokens, sets, cluster_count);
  }
  const at::NoGradGuard no_grad;
  const torch_utils::Float32Guard float32_guard;
  return reference::cluster_by_similarity(tokens, sets, cluster_count);
}

}  // namespace osgar::ops
