#pragma once

#include "keypoints.cuh"

// ops::compute_joint_features, one block per person.

namespace osgar::ops::kernels {
namespace {

struct PoseBox {
  Point center;
  float size, visible_count;
};
static_assert(sizeof(PoseBox) == kMomentsBytes);

__device__ inline PoseBox compute_pose_box(const Point* pose, int joint_count, float min_size) {
  Point sum{}, min_corner{INFINITY, INFINITY}, max_corner{-INFINITY, -INFINITY};
  float visible_count = 0;
  for (int j = 0; j < joint_count; ++j) {
    if (!pose[j].is_visible()) continue;
    sum = sum + pose[j];
    min_corner = {fminf(min_corner.x, pose[j].x), fminf(min_corner.y, pose[j].y)};
    max_corner = {fmaxf(max_corner.x, pose[j].x), fmaxf(max_corner.y, pose[j].y)};
    ++visible_count;
  }
  return {{sum.x / visible_count, sum.y / visible_count},
          fmaxf(fmaxf(max_corner.x - min_corner.x, max_corner.y - min_corner.y), min_size),
          visible_count};
}

__global__ void joint_features_kernel(const JointFeatures args) {
  const int frame_count = args.shape.frame_count, joint_count = args.shape.joint_count,
            track_size = frame_count * joint_count;
  auto* boxes = get_shared_memory<PoseBox>();
  auto* points = reinterpret_cast<Point*>(boxes + frame_count);
  auto* stillness = reinterpret_cast<float*>(points + track_size);
  const Point frame_size = view_points(args.frame_sizes)[blockIdx.x / args.shape.member_count];
  for (int i = threadIdx.x; i < track_size; i += blockDim.x)
    points[i] = view_points(args.keypoints)[blockIdx.x * track_size + i];
  __syncthreads();
  for (int frame = threadIdx.x; frame < frame_count; frame += blockDim.x) {
    boxes[frame] =
        compute_pose_box(points + frame * joint_count, joint_count, 0.01F * frame_size.y);
  }
  __syncthreads();
  const auto get_motion = [&](int index) {
    return index >= joint_count && points[index - joint_count].is_visible()
               ? points[index] - points[index - joint_count]
               : Point{};
  };
  for (int i = threadIdx.x; i < track_size; i += blockDim.x) {
    stillness[i] = points[i].is_visible()
                       ? expf(-8 * get_motion(i).get_length() / boxes[i / joint_count].size)
                       : 0;
  }
  if (threadIdx.x == 0) {
    float visible_count = 0;
    for (int frame = 0; frame < frame_count; ++frame) visible_count += boxes[frame].visible_count;
    args.present[blockIdx.x] = visible_count > 0;
  }
  __syncthreads();
  const Point frame_scale{1 / frame_size.x, 1 / frame_size.y};
  for (int i = threadIdx.x; i < track_size; i += blockDim.x) {
    const int frame_index = i / joint_count;
    float stillness_sum = 0;
    for (int j = 0; j < joint_count; ++j) stillness_sum += stillness[frame_index * joint_count + j];
    const Point position = points[i] * frame_scale, motion = get_motion(i) * frame_scale;
    const Point offset = (points[i] - boxes[frame_index].center) * (1 / boxes[frame_index].size);
    store_features(args, blockIdx.x * track_size + i, points[i].is_visible(),
                   {position.x, position.y, motion.x, motion.y, offset.x, offset.y, stillness[i],
                    stillness_sum / boxes[frame_index].visible_count});
  }
}

inline void launch(const JointFeatures& args, cudaStream_t stream) {
  const int warp_count = ceil_div(args.shape.frame_count * args.shape.joint_count, kWarpSize);
  launch_kernel(joint_features_kernel, args.shape.clip_count * args.shape.member_count,
                std::min(warp_count * kWarpSize, 256), JointFeatures::get_shared_bytes(args.shape),
                stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
