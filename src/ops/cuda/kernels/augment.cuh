#pragma once

#include "keypoints.cuh"

// The kernel of ops::augment, which also gathers the batch. It uses one block per clip.

namespace osgar::ops::kernels {
namespace {

/// Returns the uniform number at offset + index, or `fallback` if the transform is disabled.
__device__ inline float draw_uniform(const Augment& args, int offset, int index, float fallback) {
  if (offset < 0) return fallback;
  if (args.draws) return args.draws[offset + index];
  return (create_engine(args.random_stream, offset + index)() >> 8) * 0x1p-24F;
}

/// The flip, the affine map and the time trim of one clip.
struct ClipTransform {
  Point gain, offset;
  float start_time, end_time;  // fractions of the clip
  bool is_flipped;
};

/// Returns the transform of this block's clip. Lanes 0 to 7 each draw one random number.
__device__ inline ClipTransform draw_transform(const Augment& args, Point frame_size,
                                               bool can_flip) {
  const int clip_index = blockIdx.x, lane = threadIdx.x % kWarpSize, axis = lane % 2;
  const AugmentDrawOffsets offsets = args.offsets;
  const int offset = lane < 2    ? offsets.stretch
                     : lane < 4  ? offsets.shift
                     : lane < 6  ? offsets.trim
                     : lane == 6 ? offsets.scale
                     : lane == 7 ? offsets.flip
                                 : -1;
  const int index = lane < 4   ? 2 * clip_index + axis
                    : lane < 6 ? axis * args.shape.clip_count + clip_index
                               : clip_index;
  const float draw = draw_uniform(args, offset, index, 0.5F);
  const auto get_draw = [&](int source_lane) { return __shfl_sync(kFullMask, draw, source_lane); };
  const auto get_jitter = [&](int source_lane, float limit) {
    return get_draw(source_lane) * (2 * limit) - limit;
  };
  const AugmentLimits limits = args.limits;
  const Point gain = Point{1 + get_jitter(0, limits.stretch), 1 + get_jitter(1, limits.stretch)} *
                     (1 + get_jitter(6, limits.scale));
  const Point shift{get_jitter(2, limits.shift), get_jitter(3, limits.shift)};
  return {gain, (shift - (gain - Point{1, 1}) * 0.5F) * frame_size, get_draw(4) * limits.trim,
          1 - get_draw(5) * limits.trim, get_draw(7) < limits.flip && can_flip};
}

struct PersonKey {
  float mean_x;     // NaN if absent
  float drop_draw;  // -1 if absent
};

__global__ void __launch_bounds__(1024) augment_kernel(const Augment args) {
  const int slot_count = args.shape.member_count, frame_count = args.shape.frame_count,
            joint_count = args.shape.joint_count;
  const int track_size = frame_count * joint_count, lane = threadIdx.x % kWarpSize;
  const int64_t source_index = args.indices[blockIdx.x], label = args.labels[source_index];
  const int64_t flipped_label = args.offsets.flip >= 0 ? args.mirrored_classes[label] : -1;
  const Point frame_size = view_points(args.frame_sizes)[source_index];
  const Point* keypoints = view_points(args.keypoints) + source_index * slot_count * track_size;
  const ClipTransform transform = draw_transform(args, frame_size, flipped_label >= 0);
  if (threadIdx.x == 0) {
    reinterpret_cast<Point*>(args.output_frame_sizes)[blockIdx.x] = frame_size;
    args.output_labels[blockIdx.x] = transform.is_flipped ? flipped_label : label;
  }

  const auto transform_point = [&](int person_index, int index) {
    const int frame_index = index / joint_count, joint_index = index % joint_count;
    const Point* track = keypoints + person_index * track_size +
                         (transform.is_flipped ? args.mirrored_joints[joint_index] : joint_index);
    Point point = track[frame_index * joint_count];
    if (args.offsets.trim >= 0) {
      const float time = transform.start_time * (frame_count - 1) +
                         (transform.end_time - transform.start_time) * frame_index;
      const Point previous = track[min(static_cast<int>(time), frame_count - 1) * joint_count];
      const Point next = track[min(static_cast<int>(ceilf(time)), frame_count - 1) * joint_count];
      const Point interpolated = previous + (next - previous) * (time - floorf(time));
      if (interpolated.is_visible()) point = interpolated;
    }
    if (transform.is_flipped) point.x = frame_size.x - point.x;
    return point * transform.gain + transform.offset;
  };

  // Both passes use one warp per person.
  auto* person_keys = get_shared_memory<PersonKey>();
  const int first_person = threadIdx.x / kWarpSize, warp_count = blockDim.x / kWarpSize;
  for (int person = first_person; person < slot_count && args.sorts_people; person += warp_count) {
    float x_sum = 0, point_count = 0;
#pragma unroll 2
    for (int i = lane; i < track_size; i += kWarpSize) {
      const Point point = transform_point(person, i);
      x_sum += point.is_visible() ? point.x : 0;
      point_count += point.is_visible();
    }
    x_sum = reduce_warp_sum(x_sum);
    point_count = reduce_warp_sum(point_count);
    if (lane == 0)
      person_keys[person] = {x_sum / point_count,
                             point_count > 0 ? draw_uniform(args, args.offsets.drop_person,
                                                            blockIdx.x * slot_count + person, 1)
                                             : -1};
  }
  __syncthreads();
  for (int person = first_person; person < slot_count; person += warp_count) {
    int slot_index = person;
    bool is_dropped = false;
    if (args.sorts_people) {
      float max_draw = -1, rank = 0;
      for (int j = lane; j < slot_count; j += kWarpSize)
        max_draw = fmaxf(max_draw, person_keys[j].drop_draw);
      const float threshold = fminf(args.limits.drop_person, reduce_warp_max(max_draw));
      const auto get_sort_key = [&](int index) {
        return person_keys[index].drop_draw < threshold || isnan(person_keys[index].mean_x)
                   ? INFINITY
                   : person_keys[index].mean_x;
      };
      for (int j = lane; j < slot_count; j += kWarpSize) {
        rank += j < person ? get_sort_key(j) <= get_sort_key(person)
                           : get_sort_key(j) < get_sort_key(person);
      }
      slot_index = reduce_warp_sum(rank);
      is_dropped = args.offsets.drop_person >= 0 && person_keys[person].drop_draw < threshold;
    }
    slot_index += blockIdx.x * slot_count;
    if (lane == 0)
      args.output_actions[slot_index] =
          is_dropped ? -1 : args.actions[source_index * slot_count + person];
    Point* __restrict__ output =
        reinterpret_cast<Point*>(args.output_keypoints) + slot_index * track_size;
#pragma unroll 2
    for (int i = lane; i < track_size; i += kWarpSize)
      output[i] = is_dropped ? Point{NAN, NAN} : transform_point(person, i);
  }
}

inline void launch(const Augment& args, cudaStream_t stream) {
  launch_kernel(augment_kernel, args.shape.clip_count,
                std::min(args.shape.member_count * kWarpSize, 1024),
                args.shape.member_count * sizeof(PersonKey), stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
