#pragma once

#include "common.cuh"

// Small float32 GEMMs with their epilogue. A block computes one tile: its warps partition the
// depth, and each thread accumulates 4 x 4 outputs.

namespace osgar::ops::kernels {
namespace {

constexpr int kFragmentSize = 4;
constexpr int kGemmTileSize = kGemmTileHeight * kGemmTileWidth;
constexpr int kStageDepth = 224;
constexpr int kStageStride = kStageDepth + kFragmentSize;  // padded to avoid bank conflicts
constexpr int kStageRowCount = kGemmTileHeight + kGemmTileWidth;
constexpr size_t kGemmSharedBytes =
    sizeof(float) * std::max(kWarpsPerBlock * kGemmTileSize, kStageRowCount* kStageStride);
using Fragment = Array<Array<float, kFragmentSize>, kFragmentSize>;

/// The dimension along which an operand can be loaded four elements at a time.
enum class VectorAxis : uint8_t { kDepth, kOuter, kNone };

__device__ inline VectorAxis find_vector_axis(const GemmOperand& operand, int depth) {
  if (reinterpret_cast<uintptr_t>(operand.data) % 16 != 0) return VectorAxis::kNone;
  if (operand.depth_stride == 1 && (operand.outer_stride | depth) % kFragmentSize == 0)
    return VectorAxis::kDepth;
  if (operand.outer_stride == 1 &&
      (operand.depth_stride | operand.outer_count) % kFragmentSize == 0)
    return VectorAxis::kOuter;
  return VectorAxis::kNone;
}

/// Returns operand[first_row : first_row + 4, k : k + 4], with zeros from depth `end` on. Rows
/// beyond the operand repeat valid ones, and their outputs are never stored.
template <VectorAxis kAxis>
__device__ Fragment load_fragment(const GemmOperand& operand, int first_row, int k, int end) {
  Fragment fragment;
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) {
    const float* row =
        operand.data + min(first_row + i, operand.outer_count - 1) * operand.outer_stride;
    if constexpr (kAxis == VectorAxis::kDepth) {
      fragment[i] = load_vector<kFragmentSize>(row + k);
    } else if constexpr (kAxis == VectorAxis::kOuter) {
      const auto column = load_vector<kFragmentSize>(
          operand.data + min(first_row, operand.outer_count - kFragmentSize) +
          min(k + i, end - 1) * operand.depth_stride);
      for (int j = 0; j < kFragmentSize; ++j) fragment[j][i] = k + i < end ? column[j] : 0;
    } else {
      for (int j = 0; j < kFragmentSize; ++j)
        fragment[i][j] = k + j < end ? row[(k + j) * operand.depth_stride] : 0;
    }
  }
  return fragment;
}

__device__ inline void accumulate_gemm(const Fragment& left, const Fragment& right,
                                       Fragment& sums) {
  for (int i = 0; i < kFragmentSize; ++i) {
    for (int j = 0; j < kFragmentSize; ++j) {
      for (int d = 0; d < kFragmentSize; ++d) sums[i][j] += left[i][d] * right[j][d];
    }
  }
}

/// Multiplies operands that are both contiguous in depth. Their fragments would each touch many
/// cache lines, so the block first copies the tile's rows to shared memory, a warp per row.
__device__ inline Fragment multiply_staged(const SmallGemm& job, int first_row, int first_column,
                                           int tile_row, int tile_column, int begin, int end) {
  constexpr int kRowsPerWarp = kStageRowCount / kWarpsPerBlock,
                kWarpDepth = kWarpSize * kFragmentSize;
  constexpr int kLoadsPerRow = ceil_div(kStageDepth, kWarpDepth);
  const int warp = threadIdx.x / kWarpSize, lane_offset = threadIdx.x % kWarpSize * kFragmentSize;
  auto* stage = get_shared_memory<float>();
  // Rows 4 apart belong to neighboring lanes, so they are stored next to each other.
  const auto get_stage_row = [&](int row) {
    return stage + (row % kFragmentSize * (kStageRowCount / kFragmentSize) + row / kFragmentSize) *
                       kStageStride;
  };
  Fragment sums{};
  for (; begin < end; begin += kStageDepth) {
    const int depth = min(kStageDepth, end - begin);
    Array<float, kFragmentSize> values[kRowsPerWarp][kLoadsPerRow];
#pragma unroll
    for (int i = 0; i < kRowsPerWarp; ++i) {
      const bool is_left = i * kWarpsPerBlock < kGemmTileHeight;
      const GemmOperand& operand = is_left ? job.left : job.right;
      const int row =
          i * kWarpsPerBlock + warp + (is_left ? first_row : first_column - kGemmTileHeight);
      const float* source =
          operand.data + min(row, operand.outer_count - 1) * operand.outer_stride + begin;
      for (int j = 0; j < kLoadsPerRow; ++j)
        values[i][j] = load_vector<kFragmentSize>(
            source + min(j * kWarpDepth + lane_offset, depth - kFragmentSize));
    }
#pragma unroll
    for (int i = 0; i < kRowsPerWarp; ++i) {
      for (int j = 0; j < kLoadsPerRow; ++j) {
        const int k = j * kWarpDepth + lane_offset;
        if (k < depth) store_vector(get_stage_row(i * kWarpsPerBlock + warp) + k, values[i][j]);
      }
    }
    __syncthreads();
    for (int k = warp * kFragmentSize; k < depth; k += kWarpsPerBlock * kFragmentSize) {
      Fragment left, right;
      for (int i = 0; i < kFragmentSize; ++i) {
        left[i] = load_vector<kFragmentSize>(get_stage_row(tile_row + i) + k);
        right[i] = load_vector<kFragmentSize>(get_stage_row(kGemmTileHeight + tile_column + i) + k);
      }
      accumulate_gemm(left, right, sums);
    }
    __syncthreads();
  }
  return sums;
}

/// Multiplies operands of the other layouts, loading them directly from global memory.
template <VectorAxis kLeftAxis, VectorAxis kRightAxis>
__device__ Fragment multiply_fragments(const SmallGemm& job, int row, int column, int begin,
                                       int end) {
  Fragment sums{};
#pragma unroll 2
  for (int k = begin + threadIdx.x / kWarpSize * kFragmentSize; k < end;
       k += kWarpsPerBlock * kFragmentSize) {
    const Fragment left = load_fragment<kLeftAxis>(job.left, row, k, end);
    const Fragment right = load_fragment<kRightAxis>(job.right, column, k, end);
    accumulate_gemm(left, right, sums);
  }
  return sums;
}

__device__ inline void compute_gemm_tile(const SmallGemm& job, int block_index) {
  constexpr int kColumnLaneCount = kGemmTileWidth / kFragmentSize;
  const int row_count = job.left.outer_count, column_count = job.right.outer_count;
  const int column_tile_count = ceil_div(column_count, kGemmTileWidth),
            row_tile_count = ceil_div(row_count, kGemmTileHeight);
  const int first_column = block_index % column_tile_count * kGemmTileWidth;
  const int first_row = block_index / column_tile_count % row_tile_count * kGemmTileHeight;
  const int slice_index = block_index / (column_tile_count * row_tile_count);
  const int begin = slice_index * job.depth_per_slice,
            end = min(job.depth, begin + job.depth_per_slice);
  const int tile_row = threadIdx.x % kWarpSize / kColumnLaneCount * kFragmentSize;
  const int tile_column = threadIdx.x % kColumnLaneCount * kFragmentSize;
  const int row = first_row + tile_row, column = first_column + tile_column;

  const VectorAxis left_axis = find_vector_axis(job.left, job.depth),
                   right_axis = find_vector_axis(job.right, job.depth);
  Fragment sums;
  if (left_axis == VectorAxis::kDepth && right_axis == VectorAxis::kDepth) {  // x W^T
    sums = multiply_staged(job, first_row, first_column, tile_row, tile_column, begin, end);
  } else if (left_axis == VectorAxis::kDepth && right_axis == VectorAxis::kOuter) {  // grad W
    sums = multiply_fragments<VectorAxis::kDepth, VectorAxis::kOuter>(job, row, column, begin, end);
  } else if (left_axis == VectorAxis::kOuter && right_axis == VectorAxis::kOuter) {  // grad^T x
    sums = multiply_fragments<VectorAxis::kOuter, VectorAxis::kOuter>(job, row, column, begin, end);
  } else {
    sums = multiply_fragments<VectorAxis::kNone, VectorAxis::kNone>(job, row, column, begin, end);
  }

  auto* partial_sums = get_shared_memory<float>();  // [kWarpsPerBlock, kGemmTileSize]
  for (int i = 0; i < kFragmentSize; ++i) {
    store_vector(partial_sums + threadIdx.x / kWarpSize * kGemmTileSize +
                     (tile_row + i) * kGemmTileWidth + tile_column,
                 sums[i]);
  }
  __syncthreads();
  const int output_column = first_column + threadIdx.x % kGemmTileWidth;
  if (output_column >= column_count) return;
  const float bias = job.bias ? job.bias[output_column] : 0;
  for (int i = threadIdx.x; i < min(kGemmTileHeight, row_count - first_row) * kGemmTileWidth;
       i += kBlockSize) {
    const int offset =
        (slice_index * row_count + first_row + i / kGemmTileWidth) * column_count + output_column;
    float sum = bias;
    for (int warp = 0; warp < kWarpsPerBlock; ++warp) sum += partial_sums[warp * kGemmTileSize + i];
    if (job.relu_output) sum = job.relu_output[offset] > 0 ? sum * job.dropout_scale : 0;
    job.output[offset] = job.relu ? apply_relu(sum) : sum;
  }
}

__global__ void __launch_bounds__(kBlockSize, 2) small_gemm_kernel(const SmallGemm job) {
  compute_gemm_tile(job, blockIdx.x);
}

inline void launch(const SmallGemm& job, cudaStream_t stream) {
  launch_kernel(small_gemm_kernel, job.get_block_count(), kBlockSize, kGemmSharedBytes, stream,
                job);
}

__global__ void __launch_bounds__(kBlockSize, 2)
    small_gemm_batch_kernel(const __grid_constant__ SmallGemmBatch batch) {
  const int index = batch.find_job(blockIdx.x);
  compute_gemm_tile(batch.jobs[index], blockIdx.x - batch.get_first_block(index));
}

inline void launch(const SmallGemmBatch& batch, cudaStream_t stream) {
  launch_kernel(small_gemm_batch_kernel, batch.get_first_block(batch.job_count), kBlockSize,
                kGemmSharedBytes, stream, batch);
}

}  // namespace
}  // namespace osgar::ops::kernels
