#pragma once

#include "common.cuh"

// Self-attention within small sets: one block per (set, frame, head), in shared memory.

namespace osgar::ops::kernels {
namespace {

/// The rows of this block's head in a tensor whose last dimension holds part_count x D values.
struct HeadRows {
  int offset, member_stride, part_stride;

  __device__ HeadRows(AttentionShape shape, int part_count) {
    const int head_index = blockIdx.x % shape.head_count,
              frame_index = blockIdx.x / shape.head_count % shape.frame_count;
    const int set_index = blockIdx.x / (shape.head_count * shape.frame_count);
    part_stride = shape.head_count * shape.head_dim;
    member_stride = shape.frame_count * part_count * part_stride;
    offset = set_index * shape.member_count * member_stride +
             frame_index * part_count * part_stride + head_index * shape.head_dim;
  }
  __device__ int get_offset(int member_index, int part_index) const {
    return offset + member_index * member_stride + part_index * part_stride;
  }
};

constexpr int get_tile_vector_count(AttentionShape shape) {
  return shape.member_count * shape.head_dim / kVectorSize;
}

template <int kPartCount, typename T>
__device__ void load_tiles(const T* source, AttentionShape shape, T* tiles) {
  const HeadRows rows(shape, kPartCount);
  const int stride = shape.get_tile_stride(sizeof(T));
  for (int i = threadIdx.x; i < get_tile_vector_count(shape); i += blockDim.x) {
    const int member_index = i * kVectorSize / shape.head_dim,
              column = i * kVectorSize % shape.head_dim;
    for (int part = 0; part < kPartCount; ++part)
      copy_vector(tiles + (part * shape.member_count + member_index) * stride + column,
                  source + rows.get_offset(member_index, part) + column);
  }
}

/// Computes output[i] = the sum over j of weights[i row_stride + j column_stride] tile[j].
template <typename T>
__device__ void store_weighted_rows(const float* weights, int row_stride, int column_stride,
                                    const T* tile, AttentionShape shape, HeadRows rows,
                                    int part_index, T* output) {
  for (int i = threadIdx.x; i < get_tile_vector_count(shape); i += blockDim.x) {
    const int member_index = i * kVectorSize / shape.head_dim,
              column = i * kVectorSize % shape.head_dim;
    Vector sum{};
    for (int j = 0; j < shape.member_count; ++j) {
      const float weight = weights[member_index * row_stride + j * column_stride];
      const Vector row = load_vector(tile + j * shape.get_tile_stride(sizeof(T)) + column);
      for (int k = 0; k < kVectorSize; ++k) sum[k] += weight * row[k];
    }
    store_vector(output + rows.get_offset(member_index, part_index) + column, sum);
  }
}

template <typename T>
__global__ void attention_kernel(const Attention<T> args) {
  const AttentionShape shape = args.shape;
  const int member_count = shape.member_count, stride = shape.get_tile_stride(sizeof(T)),
            pair_count = shape.get_pair_count();
  const int set_index = blockIdx.x / (shape.head_count * shape.frame_count);
  T *queries = get_shared_memory<T>(), *keys = queries + member_count * stride,
    *values = keys + member_count * stride;
  float *scores = reinterpret_cast<float*>(values + member_count * stride),
        *weights = scores + pair_count;
  load_tiles<3>(args.qkv, shape, queries);
  __syncthreads();
  for (int i = threadIdx.x; i < pair_count; i += blockDim.x) {
    const float dot = compute_dot(queries + i / member_count * stride,
                                  keys + i % member_count * stride, 0, shape.head_dim, kVectorSize);
    scores[i] = is_present(args.present, set_index * member_count + i % member_count)
                    ? dot * rsqrtf(shape.head_dim)
                    : -INFINITY;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < pair_count; i += blockDim.x) {
    const float* row = scores + i / member_count * member_count;
    float maximum = -INFINITY, sum = 0;
    for (int j = 0; j < member_count; ++j) maximum = fmaxf(maximum, row[j]);
    for (int j = 0; j < member_count; ++j) sum += expf(row[j] - maximum);
    const int64_t index = int64_t{blockIdx.x} * pair_count + i;
    const float probability = expf(scores[i] - maximum) / sum,
                scale = get_dropout_scales(args.dropout, index)[0];
    weights[i] = probability * scale;
    args.probabilities[index] = scale > 0 ? probability : -probability;
  }
  __syncthreads();
  store_weighted_rows(weights, member_count, 1, values, shape, HeadRows(shape, 1), 0, args.output);
}

template <typename T>
__global__ void attention_backward_kernel(const AttentionBackward<T> args) {
  const AttentionShape shape = args.shape;
  const int member_count = shape.member_count, stride = shape.get_tile_stride(sizeof(T)),
            pair_count = shape.get_pair_count();
  T *queries = get_shared_memory<T>(), *keys = queries + member_count * stride,
    *values = keys + member_count * stride;
  T* grads = values + member_count * stride;
  float *weights = reinterpret_cast<float*>(grads + member_count * stride),
        *products = weights + pair_count;
  float* grad_scores = products + pair_count;
  const float* probabilities = args.probabilities + int64_t{blockIdx.x} * pair_count;
  load_tiles<3>(args.qkv, shape, queries);
  load_tiles<1>(args.grad_output, shape, grads);
  __syncthreads();
  for (int i = threadIdx.x; i < pair_count; i += blockDim.x) {
    weights[i] = fmaxf(probabilities[i], 0) * args.dropout_scale;
    products[i] = weights[i] * compute_dot(grads + i / member_count * stride,
                                           values + i % member_count * stride, 0, shape.head_dim,
                                           kVectorSize);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < pair_count; i += blockDim.x) {
    float row_sum = 0;
    for (int j = 0; j < member_count; ++j) row_sum += products[i / member_count * member_count + j];
    grad_scores[i] = (products[i] - fabsf(probabilities[i]) * row_sum) * rsqrtf(shape.head_dim);
  }
  __syncthreads();
  const HeadRows rows(shape, 3);
  store_weighted_rows(grad_scores, member_count, 1, keys, shape, rows, 0, args.grad_qkv);
  store_weighted_rows(grad_scores, 1, member_count, queries, shape, rows, 1, args.grad_qkv);
  store_weighted_rows(weights, 1, member_count, grads, shape, rows, 2, args.grad_qkv);
}

constexpr int get_attention_thread_count(AttentionShape shape) {
  const int item_count = std::max(get_tile_vector_count(shape), shape.get_pair_count());
  return std::min(512, ceil_div(item_count, kWarpSize) * kWarpSize);
}

template <typename T>
void launch(const Attention<T>& args, cudaStream_t stream) {
  launch_kernel(attention_kernel<T>, args.shape.get_block_count(),
                get_attention_thread_count(args.shape), args.shape.get_shared_bytes(3, sizeof(T)),
                stream, args);
}

template <typename T>
void launch(const AttentionBackward<T>& args, cudaStream_t stream) {
  launch_kernel(attention_backward_kernel<T>, args.shape.get_block_count(),
                get_attention_thread_count(args.shape), args.shape.get_shared_bytes(4, sizeof(T)),
                stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
