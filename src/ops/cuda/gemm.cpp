#include "ops/cuda/gemm.h"

namespace osgar::ops::cuda {

bool is_small_layer(int64_t row_count, const Tensor& weight) {
  constexpr int64_t kMaxMultiplyCount = 48 << 20;
  constexpr int64_t kMaxDepth = 1024;  // one block iterates over the full depth
  return row_count <= kMaxSmallRowCount && row_count * weight.numel() <= kMaxMultiplyCount &&
         std::max(weight.size(0), weight.size(1)) <= kMaxDepth;
}

kernels::SmallGemm make_small_gemm(const Tensor& left, const Tensor& right, int64_t depth_per_slice,
                                   const Tensor& output) {
  const auto make_operand = [](const Tensor& matrix) {
    return make_arguments<kernels::GemmOperand>(matrix.const_data_ptr<float>(), matrix.size(0),
                                                matrix.stride(0), matrix.stride(1));
  };
  return make_arguments<kernels::SmallGemm>(make_operand(left), make_operand(right), left.size(1),
                                            depth_per_slice, output);
}

void multiply_into_float32(const Tensor& left, const Tensor& right, Tensor output) {
  if (left.is_cuda() && left.scalar_type() == at::kBFloat16) {
    at::mm_out(output, left, right, at::kFloat);  // ATen has this overload for CUDA only
  } else {
    at::mm_out(output, left.to(at::kFloat), right.to(at::kFloat));
  }
}

}  // namespace osgar::ops::cuda
