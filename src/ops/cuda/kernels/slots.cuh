#pragma once

#include "common.cuh"

// The GEMM operand of eq. 5 and 7, one block per member.

namespace osgar::ops::kernels {
namespace {

constexpr int kSlotThreadCount = 160;

/// Returns the group of this block's member, or -1 if the member is absent.
__device__ inline int get_member_group(const SlotLayout& layout) {
  return !is_present(layout.present, blockIdx.x) ? -1
         : layout.group_indices                  ? layout.group_indices[blockIdx.x]
                                                 : 0;
}

__device__ inline int get_slot_offset(const SlotLayout& layout, int group_index, int element) {
  const TokenShape shape = layout.shape;
  const int row =
      (blockIdx.x / shape.member_count * layout.group_count + group_index) * shape.frame_count +
      element / shape.width;
  return (row * layout.slot_count + layout.first_slot + blockIdx.x % shape.member_count) *
             shape.width +
         element % shape.width;
}

template <typename T>
__global__ void scatter_slots_kernel(const ScatterSlots<T> args) {
  const int track_size = args.layout.shape.frame_count * args.layout.shape.width,
            member_group = get_member_group(args.layout);
  for (int i = threadIdx.x * kVectorSize; i < track_size; i += blockDim.x * kVectorSize) {
    const Vector token = load_vector(args.tokens + blockIdx.x * track_size + i);
    for (int group_index = 0; group_index < args.layout.group_count; ++group_index) {
      store_vector(args.slots + get_slot_offset(args.layout, group_index, i),
                   group_index == member_group ? token : Vector{});
    }
  }
}

template <typename T>
void launch(const ScatterSlots<T>& args, cudaStream_t stream) {
  launch_kernel(scatter_slots_kernel<T>,
                args.layout.shape.set_count * args.layout.shape.member_count, kSlotThreadCount, 0,
                stream, args);
}

template <typename T>
__global__ void gather_slots_kernel(const GatherSlots<T> args) {
  const int track_size = args.layout.shape.frame_count * args.layout.shape.width,
            group_index = get_member_group(args.layout);
  for (int i = threadIdx.x * kVectorSize; i < track_size; i += blockDim.x * kVectorSize) {
    store_vector(args.tokens + blockIdx.x * track_size + i,
                 group_index < 0
                     ? Vector{}
                     : load_vector(args.slots + get_slot_offset(args.layout, group_index, i)));
  }
}

template <typename T>
void launch(const GatherSlots<T>& args, cudaStream_t stream) {
  launch_kernel(gather_slots_kernel<T>,
                args.layout.shape.set_count * args.layout.shape.member_count, kSlotThreadCount, 0,
                stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
