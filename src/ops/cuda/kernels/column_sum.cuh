#pragma once

#include "common.cuh"

// Column sums: the gradients of biases, and the reduction of partial gradients.

namespace osgar::ops::kernels {
namespace {

/// The position of a thread in a block that sums rows: row_lane_count threads per column vector.
template <int kSize>
struct ColumnLanes {
  int row_lane_count, column_block;

  __device__ int get_block_width() const { return kBlockSize / row_lane_count * kSize; }
  __device__ int get_row_lane() const { return threadIdx.x / (kBlockSize / row_lane_count); }
  __device__ int get_column() const {
    return column_block * get_block_width() + threadIdx.x * kSize % get_block_width();
  }

  /// Adds `sum` over the row lanes, and calls store(column, column_sum) for columns below `width`.
  template <typename Store>
  __device__ void reduce(const Array<float, kSize>& sum, int width, Store store) const {
    auto* partial_sums = get_shared_memory<float>();  // [row_lane_count, block width]
    store_vector(partial_sums + threadIdx.x * kSize, sum);
    __syncthreads();
    const int first_column = column_block * get_block_width();
    for (int i = threadIdx.x; i < min(get_block_width(), width - first_column); i += kBlockSize) {
      float column_sum = 0;
      for (int lane = 0; lane < row_lane_count; ++lane)
        column_sum += partial_sums[lane * get_block_width() + i];
      store(first_column + i, column_sum);
    }
  }
};

constexpr size_t kColumnSumSharedBytes = kBlockSize * sizeof(Vector);
constexpr int kWarpLaneBlockWidth = kWarpsPerBlock * kVectorSize;  // with kWarpSize row lanes

template <typename T, int kSize>
__device__ void sum_columns(const ColumnSum& job, int block_index) {
  const int slice_index = block_index / job.get_blocks_per_slice();
  const ColumnLanes<kSize> lanes{job.get_row_lane_count(),
                                 block_index % job.get_blocks_per_slice()};
  const int begin = slice_index * job.rows_per_slice,
            end = min(job.row_count, begin + job.rows_per_slice);
  Array<float, kSize> sum{};
  if (lanes.get_column() < job.width) {
    const T* x = static_cast<const T*>(job.x) + lanes.get_column();
#pragma unroll 8
    for (int row = begin + lanes.get_row_lane(); row < end; row += lanes.row_lane_count) {
      const auto value = load_vector<kSize>(x + row * job.row_stride);
      for (int i = 0; i < kSize; ++i) sum[i] += value[i];
    }
  }
  float* output = job.output + slice_index * job.width;
  lanes.reduce(sum, job.width, [&](int column, float column_sum) {
    output[column] = job.accumulate ? output[column] + column_sum : column_sum;
  });
}

__global__ void column_sum_kernel(const __grid_constant__ ColumnSumBatch batch) {
  const int index = batch.find_job(blockIdx.x),
            block_index = blockIdx.x - batch.get_first_block(index);
  const ColumnSum job = batch.jobs[index];
  if (job.is_bfloat16) {
    job.is_vectorized ? sum_columns<c10::BFloat16, kVectorSize>(job, block_index)
                      : sum_columns<c10::BFloat16, 1>(job, block_index);
  } else {
    job.is_vectorized ? sum_columns<float, kVectorSize>(job, block_index)
                      : sum_columns<float, 1>(job, block_index);
  }
}

inline void launch(const ColumnSumBatch& batch, cudaStream_t stream) {
  launch_kernel(column_sum_kernel, batch.get_first_block(batch.job_count), kBlockSize,
                kColumnSumSharedBytes, stream, batch);
}

}  // namespace
}  // namespace osgar::ops::kernels
