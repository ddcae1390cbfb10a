#pragma once

#include "column_sum.cuh"

// Dropout, and the backward pass of ReLU. The forward ReLU runs in the GEMM epilogue.

namespace osgar::ops::kernels {
namespace {

template <typename T>
__global__ void dropout_kernel(const ApplyDropout<T> args) {
  const int index = get_global_index();
  if (index >= args.vector_count) return;
  Vector value = load_vector(args.x + index * kVectorSize);
  const Vector scales = get_dropout_scales(args.dropout, index);
  for (int i = 0; i < kVectorSize; ++i) value[i] *= scales[i];
  store_vector(args.output + index * kVectorSize, value);
}

template <typename T>
void launch(const ApplyDropout<T>& args, cudaStream_t stream) {
  launch_kernel(dropout_kernel<T>, ceil_div(args.vector_count, kBlockSize), kBlockSize, 0, stream,
                args);
}

template <typename T>
__global__ void relu_backward_kernel(const ReluBackward<T> args) {
  constexpr int kRowsPerThread = kReluRowsPerSlice / kWarpSize;
  const int blocks_per_slice = ceil_div(args.width, kWarpLaneBlockWidth);
  const int slice_index = blockIdx.x / blocks_per_slice,
            column_block = blockIdx.x % blocks_per_slice;
  const ColumnLanes<kVectorSize> lanes{kWarpSize, column_block};
  const int first_row = slice_index * kReluRowsPerSlice + lanes.get_row_lane();
  Vector sum{};
  if (lanes.get_column() < args.width) {
    Vector grads[kRowsPerThread];  // all loads precede the stores, which might alias them
#pragma unroll
    for (int k = 0; k < kRowsPerThread; ++k) {
      const int offset =
          min(first_row + k * kWarpSize, args.row_count - 1) * args.width + lanes.get_column();
      const Vector grad = load_vector(args.grad_output + offset),
                   value = load_vector(args.output + offset);
      for (int i = 0; i < kVectorSize; ++i)
        grads[k][i] = value[i] > 0 ? grad[i] * args.dropout_scale : 0;
    }
#pragma unroll
    for (int k = 0; k < kRowsPerThread; ++k) {
      const int row = first_row + k * kWarpSize;
      if (row >= args.row_count) break;
      store_vector(args.grad_input + row * args.width + lanes.get_column(), grads[k]);
      for (int i = 0; i < kVectorSize; ++i) sum[i] += grads[k][i];
    }
  }
  lanes.reduce(sum, args.width, [&](int column, float column_sum) {
    args.partial_sums[slice_index * args.width + column] = column_sum;
  });
}

template <typename T>
void launch(const ReluBackward<T>& args, cudaStream_t stream) {
  launch_kernel(
      relu_backward_kernel<T>,
      ceil_div(args.row_count, kReluRowsPerSlice) * ceil_div(args.width, kWarpLaneBlockWidth),
      kBlockSize, kColumnSumSharedBytes, stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
