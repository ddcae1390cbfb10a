#pragma once

#include "common.cuh"

// Eq. 4: the similarity matrix and k-means on its rows, one block per clip.

namespace osgar::ops::kernels {
namespace {

constexpr int kRowStride = kWarpSize + 1;

template <typename T>
__global__ void __launch_bounds__(1024, 1) subgroups_kernel(const Subgroups<T> args) {
  float *rows = get_shared_memory<float>(), *centers = rows + kWarpSize * kRowStride;
  const int lane = threadIdx.x % kWarpSize, warp = threadIdx.x / kWarpSize;
  const int slot_count = args.shape.member_count,
            track_size = args.shape.frame_count * args.shape.width;
  const int first_member = blockIdx.x * slot_count, group_count = args.group_count;
  const T* tokens = args.tokens + first_member * track_size;

  // The similarity matrix, one warp per pair i <= j. The diagonal and absent people are zero.
  for (int pair = warp; pair < slot_count * (slot_count + 1) / 2; pair += blockDim.x / kWarpSize) {
    int i = pair, j = 0;
    while (i > j) i -= ++j;
    const bool is_valid_pair = i != j && is_present(args.present, first_member + i) &&
                               is_present(args.present, first_member + j);
    const float dot = reduce_warp_sum(
        compute_dot<2>(tokens + i * track_size, tokens + j * track_size, lane * kVectorSize,
                       is_valid_pair ? track_size : 0, kWarpSize * kVectorSize));
    if (lane == 0) rows[i * kRowStride + j] = rows[j * kRowStride + i] = dot;
  }
  __syncthreads();
  if (warp > 0) return;

  // One warp runs k-means. A lane indexes a person, or a coordinate in update_center.
  const bool is_valid = lane < slot_count && is_present(args.present, first_member + lane);
  const int index = min(lane, slot_count - 1);
  float max_magnitude = 1e-12F;
  for (int k = 0; k < slot_count; ++k)
    max_magnitude = fmaxf(max_magnitude, fabsf(rows[index * kRowStride + k]));
  max_magnitude = reduce_warp_max(max_magnitude);
  __syncwarp();
  for (int k = 0; k < slot_count && lane < slot_count; ++k)
    rows[lane * kRowStride + k] /= max_magnitude;
  __syncwarp();

  const auto compute_distance = [&](int center) {
    float sum = 0;
#pragma unroll 4
    for (int k = 0; k < slot_count; ++k) {
      const float difference = rows[index * kRowStride + k] - centers[center * kRowStride + k];
      sum += difference * difference;
    }
    return sum;
  };
  const auto compute_min_distance = [&](int center_count) {
    float distance = INFINITY;
    for (int center = 0; center < center_count; ++center)
      distance = fminf(distance, compute_distance(center));
    return distance;
  };
  const auto update_center = [&](int center, int is_member) {
    float sum = 0, member_count = 0;
#pragma unroll 4
    for (int k = 0; k < slot_count; ++k) {
      if (!__shfl_sync(kFullMask, is_member, k)) continue;
      sum += rows[k * kRowStride + index];
      ++member_count;
    }
    __syncwarp();
    if (member_count > 0) centers[center * kRowStride + lane] = sum / member_count;
    __syncwarp();
  };

  update_center(0, is_valid);  // the mean; the first seed is the point farthest from it
  for (int center = 0; center < group_count; ++center) {
    const float distance = is_valid ? compute_min_distance(max(center, 1)) : -1;
    const bool is_farthest = distance >= reduce_warp_max(distance) - args.tolerance;
    update_center(center, lane == -reduce_warp_max(is_farthest ? -lane : -kWarpSize));
  }
  int group_index = -1;
  for (int iteration = 0; iteration < args.iteration_count; ++iteration) {
    const float distance = compute_min_distance(group_count);
    int nearest = 0;
    while (nearest + 1 < group_count && compute_distance(nearest) > distance + args.tolerance)
      ++nearest;
    const bool has_changed = is_valid && nearest != group_index;
    if (is_valid) group_index = nearest;
    if (reduce_warp_max(has_changed) == 0) break;
    for (int center = 0; center < group_count; ++center)
      update_center(center, group_index == center);
  }
  if (lane < slot_count) args.group_indices[first_member + lane] = group_index;
}

template <typename T>
void launch(const Subgroups<T>& args, cudaStream_t stream) {
  const int pair_count = args.shape.member_count * (args.shape.member_count + 1) / 2;
  launch_kernel(subgroups_kernel<T>, args.shape.set_count, std::min(pair_count * kWarpSize, 1024),
                (kWarpSize + args.group_count) * kRowStride * sizeof(float), stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
