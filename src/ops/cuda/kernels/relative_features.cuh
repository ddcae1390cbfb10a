#pragma once

#include "keypoints.cuh"

// ops::compute_relative_features. A block computes its clip's statistics and a subset of joints.

namespace osgar::ops::kernels {
namespace {

/// The sum, count and sum of squared deviations of visible joints.
struct Moments {
  Point sum;
  float point_count, square_sum;

  __device__ Point get_mean() const { return sum * (1 / point_count); }
  __device__ void add(const Moments& other) {
    sum = sum + other.sum;
    point_count += other.point_count;
    square_sum += other.square_sum;
  }
};
static_assert(sizeof(Moments) == kMomentsBytes);

__device__ inline Moments accumulate_points(const Point* points, int point_count, int stride) {
  Moments moments{};
  for (int i = 0; i < point_count; ++i) {
    if (points[i * stride].is_visible()) moments.add({points[i * stride], 1, 0});
  }
  const Point mean = moments.get_mean();
  for (int i = 0; i < point_count; ++i) {
    const Point offset = points[i * stride] - mean;
    if (offset.is_visible()) moments.square_sum += offset.x * offset.x + offset.y * offset.y;
  }
  return moments;
}

__device__ inline Point compress_length(Point point) {
  return point * rsqrtf(point.get_length() + 1e-4F);
}

constexpr int kFeatureThreadCount = 512;

__global__ void __launch_bounds__(kFeatureThreadCount)
    relative_features_kernel(const RelativeFeatures args) {
  const int slot_count = args.shape.member_count, frame_count = args.shape.frame_count,
            joint_count = args.shape.joint_count;
  const int pose_count = slot_count * frame_count, point_count = pose_count * joint_count;
  Moments *pose_moments = get_shared_memory<Moments>(), *track_moments = pose_moments + pose_count,
          *person_moments = track_moments + slot_count * joint_count;
  auto* points = reinterpret_cast<Point*>(person_moments + slot_count);
  for (int i = threadIdx.x; i < point_count; i += blockDim.x)
    points[i] = view_points(args.keypoints)[blockIdx.x * point_count + i];
  __syncthreads();
  for (int i = threadIdx.x; i < pose_count + slot_count * joint_count; i += blockDim.x) {
    if (const int index = i - pose_count; index < 0) {
      pose_moments[i] = accumulate_points(points + i * joint_count, joint_count, 1);
    } else {
      track_moments[index] = accumulate_points(
          points + index / joint_count * frame_count * joint_count + index % joint_count,
          frame_count, joint_count);
    }
  }
  __syncthreads();
  for (int person = threadIdx.x; person < slot_count; person += blockDim.x) {
    Moments moments{};
    for (int frame = 0; frame < frame_count; ++frame)
      moments.add(pose_moments[person * frame_count + frame]);
    if (blockIdx.y == 0) args.present[blockIdx.x * slot_count + person] = moments.point_count > 0;
    // In `person_moments`, square_sum stores the person size instead.
    moments.square_sum =
        moments.point_count > 0 ? sqrtf(moments.square_sum / moments.point_count) : 0;
    person_moments[person] = moments;
  }
  __syncthreads();
  Moments clip_moments{};
  int present_count = 0;
  for (int person = 0; person < slot_count; ++person) {
    clip_moments.add(person_moments[person]);
    present_count += person_moments[person].point_count > 0;
  }
  const Point center = clip_moments.get_mean();
  const float group_size = fmaxf(clip_moments.square_sum / present_count,
                                 0.005F * view_points(args.frame_sizes)[blockIdx.x].y);

  for (int i = blockIdx.y * blockDim.x + threadIdx.x; i < point_count;
       i += gridDim.y * blockDim.x) {
    const int person_index = i / (frame_count * joint_count),
              motion_end = i / joint_count % frame_count == 0 ? i + joint_count : i;
    const float side =
        person_moments[person_index].get_mean().x - center.x > 0.01F * group_size ? -1 : 1;
    const Point axis_signs{args.mirror ? side : 1, 1},
        body_scale =
            axis_signs * (1 / fmaxf(person_moments[person_index].square_sum, group_size / 4));
    const Point point = points[i],
                displacement = frame_count > 1
                                   ? points[motion_end] - points[motion_end - joint_count]
                                   : Point{};
    const Point velocity = displacement.is_visible() ? displacement * body_scale : Point{},
                motion = compress_length(velocity);
    const Point position = compress_length((point - center) * axis_signs * (1 / group_size));
    const Point joint_offset = compress_length(
        (point - track_moments[person_index * joint_count + i % joint_count].get_mean()) *
        body_scale);
    const Point pose_offset = (point - pose_moments[i / joint_count].get_mean()) * body_scale;
    store_features(args, blockIdx.x * point_count + i, point.is_visible(),
                   {position.x, position.y, position.get_length(), side, motion.x, motion.y,
                    motion.get_length(), joint_offset.x, joint_offset.y, pose_offset.x,
                    pose_offset.y, expf(-3 * velocity.get_length())});
  }
}

inline void launch(const RelativeFeatures& args, cudaStream_t stream) {
  const ClipShape shape = args.shape;
  const int blocks_per_clip = std::min(
      4, ceil_div(shape.member_count * shape.frame_count * shape.joint_count, kFeatureThreadCount));
  launch_kernel(relative_features_kernel, dim3(shape.clip_count, blocks_per_clip),
                kFeatureThreadCount, RelativeFeatures::get_shared_bytes(args.shape), stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
