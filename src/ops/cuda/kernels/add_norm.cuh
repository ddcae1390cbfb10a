#pragma once

#include "common.cuh"

// LayerNorm(residual + dropout(x)), one warp per row.

namespace osgar::ops::kernels {
namespace {

constexpr int kChunkWidth = kWarpSize * kVectorSize;
constexpr int kMaxChunkCount = kMaxNormWidth / kChunkWidth;

template <typename T, int kChunkCount>
__global__ void add_norm_kernel(const AddNorm<T> args) {
  const int row = blockIdx.x * kWarpsPerBlock + threadIdx.x / kWarpSize, width = args.width;
  const int first_column = threadIdx.x % kWarpSize * kVectorSize;
  if (row >= args.row_count) return;
  Vector values[kChunkCount] = {};
  float sum = 0, square_sum = 0;
#pragma unroll
  for (int chunk = 0; chunk < kChunkCount; ++chunk) {
    if (first_column + chunk * kChunkWidth >= width) break;
    const int offset = row * width + first_column + chunk * kChunkWidth;
    const Vector input = load_vector(args.x + offset);
    const Vector residual = args.residual ? load_vector(args.residual + offset) : Vector{};
    const Vector scales = get_dropout_scales(args.dropout, offset / kVectorSize);
    for (int i = 0; i < kVectorSize; ++i)
      sum += values[chunk][i] = residual[i] + input[i] * scales[i];
  }
  const float mean = reduce_warp_sum(sum) / width;
#pragma unroll
  for (int chunk = 0; chunk < kChunkCount; ++chunk) {
    if (first_column + chunk * kChunkWidth >= width) break;
    for (int i = 0; i < kVectorSize; ++i) {
      values[chunk][i] -= mean;
      square_sum += values[chunk][i] * values[chunk][i];
    }
  }
  const float scale = rsqrtf(reduce_warp_sum(square_sum) / width + args.epsilon);
  if (first_column == 0) args.inverse_stddev[row] = scale;
#pragma unroll
  for (int chunk = 0; chunk < kChunkCount; ++chunk) {
    const int column = first_column + chunk * kChunkWidth;
    if (column >= width) break;
    const Vector weight = load_vector(args.weight + column);
    Vector output = load_vector(args.bias + column);
    for (int i = 0; i < kVectorSize; ++i) output[i] += (values[chunk][i] *= scale) * weight[i];
    store_vector(args.normalized + row * width + column, values[chunk]);
    store_vector(args.output + row * width + column, output);
  }
}

template <typename T>
void launch(const AddNorm<T>& args, cudaStream_t stream) {
  launch_kernel(
      args.width <= kChunkWidth ? add_norm_kernel<T, 1> : add_norm_kernel<T, kMaxChunkCount>,
      ceil_div(args.row_count, kWarpsPerBlock), kBlockSize, 0, stream, args);
}

template <typename T, int kChunkCount>
__global__ void add_norm_backward_kernel(const AddNormBackward<T> args) {
  const int warp = threadIdx.x / kWarpSize, width = args.width;
  const int first_column = threadIdx.x % kWarpSize * kVectorSize;
  Vector grad_weight[kChunkCount] = {}, grad_bias[kChunkCount] = {};
  for (int row = blockIdx.x * kWarpsPerBlock + warp; row < args.row_count;
       row += gridDim.x * kWarpsPerBlock) {
    Vector grads[kChunkCount] = {}, values[kChunkCount] = {};
    const float scale = args.inverse_stddev[row];
    float sum = 0, dot = 0;
#pragma unroll
    for (int chunk = 0; chunk < kChunkCount; ++chunk) {
      const int column = first_column + chunk * kChunkWidth;
      if (column >= width) break;
      const Vector grad = load_vector(args.grad_output + row * width + column),
                   weight = load_vector(args.weight + column);
      values[chunk] = load_vector(args.normalized + row * width + column);
      for (int i = 0; i < kVectorSize; ++i) {
        grad_weight[chunk][i] += grad[i] * values[chunk][i];
        grad_bias[chunk][i] += grad[i];
        sum += grads[chunk][i] = grad[i] * weight[i];
        dot += grads[chunk][i] * values[chunk][i];
      }
    }
    const float mean = reduce_warp_sum(sum) / width, mean_dot = reduce_warp_sum(dot) / width;
#pragma unroll
    for (int chunk = 0; chunk < kChunkCount; ++chunk) {
      if (first_column + chunk * kChunkWidth >= width) break;
      const int offset = row * width + first_column + chunk * kChunkWidth;
      Vector grad, masked_grad = get_dropout_scales(args.dropout, offset / kVectorSize);
      for (int i = 0; i < kVectorSize; ++i)
        masked_grad[i] *= grad[i] = scale * (grads[chunk][i] - mean - values[chunk][i] * mean_dot);
      store_vector(args.grad_x + offset, masked_grad);
      if (args.grad_residual) store_vector(args.grad_residual + offset, grad);
    }
  }
  auto* partial_sums = get_shared_memory<float>();  // [kWarpsPerBlock, 2, width]
#pragma unroll
  for (int chunk = 0; chunk < kChunkCount; ++chunk) {
    const int column = first_column + chunk * kChunkWidth;
    if (column >= width) break;
    store_vector(partial_sums + 2 * warp * width + column, grad_weight[chunk]);
    store_vector(partial_sums + (2 * warp + 1) * width + column, grad_bias[chunk]);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 2 * width; i += blockDim.x) {
    float column_sum = 0;
    for (int k = 0; k < kWarpsPerBlock; ++k) column_sum += partial_sums[2 * k * width + i];
    args.partial_grads[blockIdx.x * 2 * width + i] = column_sum;
  }
}

template <typename T>
void launch(const AddNormBackward<T>& args, cudaStream_t stream) {
  launch_kernel(args.width <= kChunkWidth ? add_norm_backward_kernel<T, 1>
                                          : add_norm_backward_kernel<T, kMaxChunkCount>,
                args.block_count, kBlockSize, get_norm_backward_shared_bytes(args.width), stream,
                args);
}

}  // namespace
}  // namespace osgar::ops::kernels
