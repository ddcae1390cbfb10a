#include "ops/cpu/kernel.h"
#include "ops/cpu/ops.h"

namespace osgar::ops::cpu {
namespace {

OSGAR_VECTORIZED float compute_dot(const float* lhs, const float* rhs, int64_t width) {
  constexpr int64_t kUnrollWidth = 32;  // independent accumulators hide the latency of additions
  Float32x8 sums[kUnrollWidth / 8] = {};
  const int64_t vectorized_count = width / kUnrollWidth * kUnrollWidth;
  for (int64_t i = 0; i < vectorized_count; i += kUnrollWidth) {
#pragma GCC unroll 4
    for (int64_t v = 0; v < kUnrollWidth / 8; ++v) {
      sums[v] += reinterpret_cast<const Float32x8*>(lhs + i)[v] *
                 reinterpret_cast<const Float32x8*>(rhs + i)[v];
    }
  }
  const Float32x8 lanes = sums[0] + sums[1] + sums[2] + sums[3];
  float sum = 0;
  for (int lane = 0; lane < 8; ++lane) sum += lanes[lane];
  for (int64_t i = vectorized_count; i < width; ++i) sum += lhs[i] * rhs[i];
  return sum;
}

}  // namespace

Tensor compute_gram_matrix(const Tensor& vectors) {
  const Tensor source = vectors.contiguous();
  const int64_t vector_count = vectors.size(1);
  const int64_t width = vectors.size(2);
  Tensor gram = at::empty({vectors.size(0), vector_count, vector_count});
  at::parallel_for(0, vectors.size(0), 1, [&](int64_t begin, int64_t end) {
    for (int64_t set = begin; set < end; ++set) {
      const float* input = source.const_data_ptr<float>() + set * vector_count * width;
      float* output = gram.data_ptr<float>() + set * vector_count * vector_count;
      for (int64_t i = 0; i < vector_count; ++i) {
        for (int64_t j = 0; j <= i; ++j) {
          output[i * vector_count + j] = output[j * vector_count + i] =
              compute_dot(input + i * width, input + j * width, width);
        }
      }
    }
  });
  return gram;
}

}  // namespace osgar::ops::cpu
