#include "ops/keypoint_features.h"

#include "ops/backends.h"
#include "ops/validation.h"

namespace osgar::ops {

Tensor find_present_people(const Tensor& keypoints) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  return keypoints.flatten(2).nan_to_num(kLowest).amax(2) > kLowest;  // isnan() does not vectorize
}

KeypointFeatures compute_joint_features(const Tensor& keypoints, const Tensor& frame_size,
                                        const Tensor& mean, const Tensor& stddev) {
  check_keypoints("compute_joint_features", keypoints, frame_size);
  check_statistics("compute_joint_features", mean, stddev, kJointChannelCount);
  const Backend backend = select_backend(keypoints);
  if (backend == Backend::kCuda && cuda::supports_joint_features(keypoints))
    return cuda::compute_joint_features(keypoints, frame_size, mean, stddev);
  const auto compute_features =
      backend == Backend::kCpu ? cpu::compute_joint_features : reference::compute_joint_features;
  return {compute_features(keypoints, frame_size, mean, stddev), find_present_people(keypoints)};
}

KeypointFeatures compute_relative_features(const Tensor& keypoints, const Tensor& frame_size,
                                           bool mirror, const Tensor& mean, const Tensor& stddev) {
  check_keypoints("compute_relative_features", keypoints, frame_size);
  check_statistics("compute_relative_features", mean, stddev, kRelativeChannelCount);
  const Backend backend = select_backend(keypoints);
  if (backend == Backend::kCuda && cuda::supports_relative_features(keypoints))
    return cuda::compute_relative_features(keypoints, frame_size, mirror, mean, stddev);
  const auto compute_features = backend == Backend::kCpu ? cpu::compute_relative_features
                                                         : reference::compute_relative_features;
  return {compute_features(keypoints, frame_size, mirror, mean, stddev),
          find_present_people(keypoints)};
}

}  // namespace osgar::ops
