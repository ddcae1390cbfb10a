#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops {

/// Multiplies small matrices: [..., R, K] x [..., K, C] -> [..., R, C], without broadcasting.
at::Tensor matmul(const at::Tensor& left, const at::Tensor& right);

/// Returns the pairwise dot products of `vectors`: [B, N, K] -> [B, N, N], with no gradient. The
/// CPU kernel computes one triangle, and is tuned for small N and large K.
at::Tensor compute_gram_matrix(const at::Tensor& vectors);

}  // namespace osgar::ops
