#include "ops/matmul.h"

#include "ops/backends.h"

namespace osgar::ops {

Tensor matmul(const Tensor& left, const Tensor& right) {
  const auto get_batch_shape = [](const Tensor& x) { return x.sizes().slice(0, x.dim() - 2); };
  TORCH_CHECK(left.size(-1) == right.size(-2) && get_batch_shape(left) == get_batch_shape(right),
              "matmul: left and right have shapes ", left.sizes(), " and ", right.sizes(),
              ", expected [..., R, K] and [..., K, C]");
  return select_backend(left) == Backend::kCpu ? cpu::matmul(left, right) : at::matmul(left, right);
}

Tensor compute_gram_matrix(const Tensor& vectors) {
  TORCH_CHECK(vectors.dim() == 3, "compute_gram_matrix: vectors has shape ", vectors.sizes(),
              ", expected [B, N, K]");
  return select_backend(vectors) == Backend::kCpu ? cpu::compute_gram_matrix(vectors)
                                                  : vectors.bmm(vectors.mT()).detach();
}

}  // namespace osgar::ops
