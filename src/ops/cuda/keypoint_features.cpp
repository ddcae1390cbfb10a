#include "ops/cuda/autograd.h"
#include "ops/cuda/launch.h"
#include "ops/cuda/ops.h"

namespace osgar::ops::cuda {
namespace {

kernels::ClipShape get_clip_shape(const Tensor& keypoints) {
  return make_arguments<kernels::ClipShape>(keypoints.size(0), keypoints.size(1), keypoints.size(2),
                                            keypoints.size(3));
}

template <typename Kernel>
bool supports_feature_kernel(const Tensor& keypoints, int64_t channel_count) {
  return keypoints.scalar_type() == at::kFloat &&
         is_indexable(keypoints.numel() / 2 * channel_count) &&
         Kernel::get_shared_bytes(get_clip_shape(keypoints)) <=
             get_kernels(keypoints.device()).max_shared_bytes;
}

template <typename Kernel, typename... Options>
KeypointFeatures run_feature_kernel(const Tensor& keypoints, const Tensor& frame_size,
                                    const Tensor& mean, const Tensor& stddev, Options... options) {
  const ForwardGuard forward_guard;
  at::DimVector shape(keypoints.sizes());
  shape.back() = mean.numel();
  KeypointFeatures output{keypoints.new_empty(shape),
                          keypoints.new_empty({shape[0], shape[1]}, at::kBool)};
  launch<Kernel>(
      keypoints,
      make_arguments<kernels::FeatureArguments>(
          make_aligned(keypoints), make_aligned(frame_size), mean.contiguous(), stddev.contiguous(),
          get_clip_shape(keypoints), output.features, output.present),
      options...);
  return output;
}

}  // namespace

bool supports_joint_features(const Tensor& keypoints) {
  return supports_feature_kernel<kernels::JointFeatures>(keypoints, kJointChannelCount);
}

KeypointFeatures compute_joint_features(const Tensor& keypoints, const Tensor& frame_size,
                                        const Tensor& mean, const Tensor& stddev) {
  return run_feature_kernel<kernels::JointFeatures>(keypoints, frame_size, mean, stddev);
}

bool supports_relative_features(const Tensor& keypoints) {
  return supports_feature_kernel<kernels::RelativeFeatures>(keypoints, kRelativeChannelCount);
}

KeypointFeatures compute_relative_features(const Tensor& keypoints, const Tensor& frame_size,
                                           bool mirror, const Tensor& mean, const Tensor& stddev) {
  return run_feature_kernel<kernels::RelativeFeatures>(keypoints, frame_size, mean, stddev, mirror);
}

}  // namespace osgar::ops::cuda
