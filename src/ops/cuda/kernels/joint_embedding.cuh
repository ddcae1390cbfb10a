#pragma once

#include "common.cuh"

// The first layer of eq. 2. The joint and time embeddings are part of its bias table.

namespace osgar::ops::kernels {
namespace {

constexpr int kChunksPerJoint = kJointWidth / kVectorSize;

template <typename T>
__global__ void joint_embedding_kernel(const JointEmbedding<T> args) {
  const int column = threadIdx.x % kChunksPerJoint * kVectorSize;
  Vector weight_rows[kVectorSize];
  for (int i = 0; i < kVectorSize; ++i)
    weight_rows[i] = load_vector(args.weight + (column + i) * kJointFeatureCount);
  const int row_count = args.person_count * args.cell_count,
            stride = gridDim.x * blockDim.x / kChunksPerJoint;
#pragma unroll 2
  for (int row = get_global_index() / kChunksPerJoint; row < row_count; row += stride) {
    const Vector input = load_vector(args.features + row * kJointFeatureCount);
    Vector hidden_values = load_vector(args.bias + row % args.cell_count * kJointWidth + column);
    for (int i = 0; i < kVectorSize; ++i) {
      for (int k = 0; k < kJointFeatureCount; ++k) hidden_values[i] += weight_rows[i][k] * input[k];
      hidden_values[i] = apply_relu(hidden_values[i]);
    }
    store_vector(args.hidden + row * kJointWidth + column, hidden_values);
  }
}

template <typename T>
void launch(const JointEmbedding<T>& args, cudaStream_t stream) {
  launch_kernel(joint_embedding_kernel<T>,
                ceil_div(args.person_count * args.cell_count * kChunksPerJoint, 8 * kBlockSize),
                kBlockSize, 0, stream, args);
}

template <typename T>
__global__ void __launch_bounds__(kBlockSize, 2)
    joint_embedding_backward_kernel(const JointEmbeddingBackward<T> args) {
  const int cell_index = blockIdx.x, column = threadIdx.x % kChunksPerJoint * kVectorSize;
  Vector sums[kJointFeatureCount + 1] = {};  // the last vector is the bias gradient
#pragma unroll 2
  for (int person = threadIdx.x / kChunksPerJoint; person < args.person_count;
       person += kBlockSize / kChunksPerJoint) {
    const int row = person * args.cell_count + cell_index;
    const Vector input = load_vector(args.features + row * kJointFeatureCount);
    const Vector grad = load_vector(args.grad_hidden + row * kJointWidth + column);
    const Vector value = load_vector(args.hidden + row * kJointWidth + column);
    for (int i = 0; i < kVectorSize; ++i) {
      const float masked_grad = value[i] > 0 ? grad[i] : 0;
      for (int k = 0; k < kJointFeatureCount; ++k) sums[k][i] += masked_grad * input[k];
      sums[kJointFeatureCount][i] += masked_grad;
    }
  }
  constexpr int kOutputCount = (kJointFeatureCount + 1) * kJointWidth;
  auto* partial_sums = get_shared_memory<float>();  // [kWarpsPerBlock, 9, 32]
#pragma unroll
  for (int k = 0; k <= kJointFeatureCount; ++k) {
    for (int i = 0; i < kVectorSize; ++i) {
      for (int offset = kChunksPerJoint; offset < kWarpSize; offset *= 2)
        sums[k][i] += __shfl_xor_sync(kFullMask, sums[k][i], offset);
    }
    if (threadIdx.x % kWarpSize < kChunksPerJoint) {
      store_vector(partial_sums + threadIdx.x / kWarpSize * kOutputCount + k * kJointWidth + column,
                   sums[k]);
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kOutputCount; i += blockDim.x) {
    float block_sum = 0;
    for (int warp = 0; warp < kWarpsPerBlock; ++warp)
      block_sum += partial_sums[warp * kOutputCount + i];
    const int feature_index = i / kJointWidth,
              output_index = cell_index * kJointWidth + i % kJointWidth;
    (feature_index < kJointFeatureCount
         ? args.partial_grad_weight[output_index * kJointFeatureCount + feature_index]
         : args.grad_bias[output_index]) = block_sum;
  }
}

template <typename T>
void launch(const JointEmbeddingBackward<T>& args, cudaStream_t stream) {
  launch_kernel(joint_embedding_backward_kernel<T>, args.cell_count, kBlockSize,
                kBlockSize * (kJointFeatureCount + 1) * sizeof(float), stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
