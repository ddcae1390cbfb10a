#pragma once

#include <c10/util/Exception.h>

// PhiloxRNGEngine.h needs Exception.h first.
#include <ATen/core/PhiloxRNGEngine.h>

#include <algorithm>

#include "arguments.h"

// Device functions that the kernels share. No kernel uses atomics, so results are bitwise
// reproducible. The translation unit declares the platform first: launch_kernel, get_shared_memory
// and CUDA's built-ins. Everything has internal linkage, so that one program can hold the kernels
// both for a GPU and for the test emulator.

namespace osgar::ops::kernels {
namespace {

constexpr unsigned kFullMask = 0xffffffff;

__device__ inline int get_global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <typename T, int kSize = kVectorSize>
struct alignas(std::min<size_t>(16, sizeof(T) * kSize)) Array {
  T values[kSize];
  __device__ T& operator[](int index) { return values[index]; }
  __device__ const T& operator[](int index) const { return values[index]; }
};
using Vector = Array<float>;

template <int kSize = kVectorSize, typename T>
__device__ Array<float, kSize> load_vector(const T* source) {
  const auto stored_vector = *reinterpret_cast<const Array<T, kSize>*>(source);
  Array<float, kSize> vector;
  for (int i = 0; i < kSize; ++i) vector[i] = stored_vector[i];
  return vector;
}

template <int kSize, typename T>
__device__ void store_vector(T* destination, const Array<float, kSize>& vector) {
  Array<T, kSize> stored_vector;
  for (int i = 0; i < kSize; ++i) stored_vector[i] = vector[i];
  *reinterpret_cast<Array<T, kSize>*>(destination) = stored_vector;
}

template <typename T>
__device__ void copy_vector(T* destination, const T* source) {
  *reinterpret_cast<Array<T>*>(destination) = *reinterpret_cast<const Array<T>*>(source);
}

template <int kUnrollCount = 4, typename T>
__device__ float compute_dot(const T* left, const T* right, int begin, int end, int stride) {
  float sum = 0;
#pragma unroll kUnrollCount
  for (int i = begin; i < end; i += stride) {
    const Vector left_vector = load_vector(left + i), right_vector = load_vector(right + i);
    for (int k = 0; k < kVectorSize; ++k) sum += left_vector[k] * right_vector[k];
  }
  return sum;
}

/// Returns max(x, 0). Unlike fmaxf, it propagates NaN.
__device__ inline float apply_relu(float x) { return x < 0 ? 0 : x; }

/// Returns present[index], or true if `present` is null.
__device__ inline bool is_present(const bool* present, int index) {
  return present == nullptr || present[index];
}

__device__ inline float reduce_warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(kFullMask, value, offset);
  return value;
}

__device__ inline float reduce_warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2)
    value = fmaxf(value, __shfl_xor_sync(kFullMask, value, offset));
  return value;
}

__device__ inline at::Philox4_32 create_engine(RandomStream random_stream, int64_t counter) {
  return at::Philox4_32(*random_stream.seed, random_stream.call_index, counter);
}

/// Returns 0 or 1 / (1 - rate) for each element of the vector at `vector_index`.
__device__ inline Vector get_dropout_scales(Dropout dropout, int64_t vector_index) {
  Vector scales;
  for (int i = 0; i < kVectorSize; ++i) scales[i] = 1;
  if (dropout.rate == 0) return scales;
  at::Philox4_32 engine = create_engine(dropout.random_stream, vector_index);
  const uint32_t threshold = dropout.rate * 65536;
  const float scale = 1 / (1 - dropout.rate);
#pragma unroll
  for (int i = 0; i < kVectorSize; i += 2) {
    const uint32_t bits = engine();
    scales[i] = (bits & 0xffff) >= threshold ? scale : 0;
    scales[i + 1] = (bits >> 16) >= threshold ? scale : 0;
  }
  return scales;
}

}  // namespace
}  // namespace osgar::ops::kernels
