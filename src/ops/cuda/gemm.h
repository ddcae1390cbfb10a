#pragma once

#include "ops/cuda/launch.h"

namespace osgar::ops::cuda {

constexpr int64_t kMaxSmallRowCount = 1 << 18;

/// Returns whether launch latency dominates the GEMMs of a linear layer on `row_count` rows.
/// In float32, these use kernels::SmallGemm, and all others use cuBLAS.
bool is_small_layer(int64_t row_count, const Tensor& weight);

/// Returns whether the GEMMs of `weight` with the matrix `rows` use kernels::SmallGemm.
inline bool uses_small_gemm(const Tensor& rows, const Tensor& weight) {
  return rows.scalar_type() == at::kFloat && is_small_layer(rows.size(0), weight);
}

/// Returns the job for left right^T, where both are float32 matrices of any strides, with one
/// slice of `output` for each `depth_per_slice` columns.
kernels::SmallGemm make_small_gemm(const Tensor& left, const Tensor& right, int64_t depth_per_slice,
                                   const Tensor& output);

/// Writes left right into the float32 matrix `output`, by cuBLAS. The operands may be bfloat16.
void multiply_into_float32(const Tensor& left, const Tensor& right, Tensor output);

}  // namespace osgar::ops::cuda
