#pragma once

#include "column_sum.cuh"

namespace osgar::ops::kernels {
namespace {

/// Returns the number of present members of `set_index`, to every lane of the calling warp.
__device__ inline float count_present(const bool* present, int set_index, int member_count) {
  float present_count = 0;
  for (int i = threadIdx.x % kWarpSize; i < member_count; i += kWarpSize)
    present_count += is_present(present, set_index * member_count + i);
  return reduce_warp_sum(present_count);
}

template <typename T>
__global__ void set_mean_kernel(const SetMean<T> args) {
  const TokenShape shape = args.shape;
  const ColumnLanes<kVectorSize> lanes{kWarpSize, static_cast<int>(blockIdx.y)};
  const int set_index = blockIdx.x, row_count = shape.member_count * shape.frame_count;
  const float scale =
      1 / (count_present(args.present, set_index, shape.member_count) * shape.frame_count);
  Vector sum{};
  if (lanes.get_column() < shape.width) {
#pragma unroll 4
    for (int row = set_index * row_count + lanes.get_row_lane(); row < (set_index + 1) * row_count;
         row += kWarpSize) {
      const Vector value = load_vector(args.tokens + row * shape.width + lanes.get_column());
      const bool is_included = is_present(args.present, row / shape.frame_count);
      for (int i = 0; i < kVectorSize; ++i) sum[i] += is_included ? value[i] : 0;
    }
  }
  lanes.reduce(sum, shape.width, [&](int column, float column_sum) {
    args.output[set_index * shape.width + column] = column_sum * scale;
  });
}

template <typename T>
void launch(const SetMean<T>& args, cudaStream_t stream) {
  launch_kernel(set_mean_kernel<T>,
                dim3(args.shape.set_count, ceil_div(args.shape.width, kWarpLaneBlockWidth)),
                kBlockSize, kColumnSumSharedBytes, stream, args);
}

template <typename T>
__global__ void set_mean_backward_kernel(const SetMeanBackward<T> args) {
  const TokenShape shape = args.shape;
  const int set_index = blockIdx.x / shape.member_count,
            track_size = shape.frame_count * shape.width;
  const float row_count =
      count_present(args.present, set_index, shape.member_count) * shape.frame_count;
  const float scale = is_present(args.present, blockIdx.x) ? 1 / row_count : 0;
  for (int i = threadIdx.x * kVectorSize; i < track_size; i += blockDim.x * kVectorSize) {
    Vector grad = load_vector(args.grad_output + set_index * shape.width + i % shape.width);
    for (int k = 0; k < kVectorSize; ++k) grad[k] *= scale;
    store_vector(args.grad_tokens + blockIdx.x * track_size + i, grad);
  }
}

template <typename T>
void launch(const SetMeanBackward<T>& args, cudaStream_t stream) {
  launch_kernel(set_mean_backward_kernel<T>, args.shape.set_count * args.shape.member_count, 128, 0,
                stream, args);
}

__global__ void set_statistics_kernel(const SetStatistics args) {
  const int member_count = args.shape.member_count, width = args.shape.width,
            first_member = blockIdx.x * member_count;
  const float* tokens = args.tokens + first_member * width;
  float* output = args.output + blockIdx.x * 3 * width;
  for (int column = threadIdx.x; column < width; column += blockDim.x) {
    float present_count = 0, sum = 0, maximum = -INFINITY, square_sum = 0;
#pragma unroll 4
    for (int i = 0; i < member_count; ++i) {
      const float value = tokens[i * width + column];
      const bool is_included = is_present(args.present, first_member + i);
      present_count += is_included;
      sum += is_included ? value : 0;
      maximum = fmaxf(maximum, is_included ? value : -INFINITY);
    }
    const float mean = sum / present_count;
#pragma unroll 4
    for (int i = 0; i < member_count; ++i) {
      const float difference = tokens[i * width + column] - mean;
      square_sum += is_present(args.present, first_member + i) ? difference * difference : 0;
    }
    output[column] = mean;
    output[width + column] = maximum;
    output[2 * width + column] = sqrtf(square_sum / present_count + args.variance_epsilon);
  }
}

inline void launch(const SetStatistics& args, cudaStream_t stream) {
  launch_kernel(set_statistics_kernel, args.shape.set_count, 64, 0, stream, args);
}

__global__ void set_statistics_backward_kernel(const SetStatisticsBackward args) {
  const int member_count = args.shape.member_count, width = args.shape.width,
            first_member = blockIdx.x / member_count * member_count;
  const float* tokens = args.tokens + first_member * width;
  const float *output = args.output + blockIdx.x / member_count * 3 * width,
              *grad_output = args.grad_output + blockIdx.x / member_count * 3 * width;
  for (int column = threadIdx.x; column < width; column += blockDim.x) {
    const float value = args.tokens[blockIdx.x * width + column], maximum = output[width + column];
    const float stddev_factor = grad_output[2 * width + column] / output[2 * width + column];
    float present_count = 0, tie_count = 0;
#pragma unroll 4
    for (int i = 0; i < member_count; ++i) {
      const bool is_included = is_present(args.present, first_member + i);
      present_count += is_included;
      tie_count += tokens[i * width + column] == maximum && is_included;
    }
    const float grad =
        (grad_output[column] + stddev_factor * (value - output[column])) / present_count +
        (value == maximum ? grad_output[width + column] / tie_count : 0);
    args.grad_tokens[blockIdx.x * width + column] = is_present(args.present, blockIdx.x) ? grad : 0;
  }
}

inline void launch(const SetStatisticsBackward& args, cudaStream_t stream) {
  launch_kernel(set_statistics_backward_kernel, args.shape.set_count * args.shape.member_count, 64,
                0, stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
