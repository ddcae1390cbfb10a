#include "ops/reference/ops.h"

namespace osgar::ops::reference {

Tensor compute_joint_features(const Tensor& keypoints, const Tensor& frame_size, const Tensor& mean,
                              const Tensor& stddev) {
  const Tensor is_visible = ~keypoints.narrow(-1, 0, 1).isnan();  // [B, N, T, J, 1]
  const Tensor frame_extent = frame_size.view({-1, 1, 1, 1, 2});
  const Tensor visible_count = is_visible.sum(3, true).clamp_min(1);
  const Tensor center = keypoints.nansum(3, true) / visible_count;
  const Tensor imputed = at::where(is_visible, keypoints, center);
  const Tensor pose_size =
      at::maximum((imputed.amax(3, true) - imputed.amin(3, true)).amax(-1, true),
                  kMinPersonSize * frame_extent.narrow(-1, 1, 1));
  const Tensor displacement = at::diff(keypoints, 1, 2, keypoints.narrow(2, 0, 1)).nan_to_num();
  const Tensor stillness =
      (-kJointStillnessRate * displacement.square().sum(-1, true).sqrt() / pose_size).exp() *
      is_visible;
  const Tensor mean_stillness = (stillness.sum(3, true) / visible_count).expand_as(stillness);
  const Tensor channels = at::cat({imputed / frame_extent, displacement / frame_extent,
                                   (imputed - center) / pose_size, stillness, mean_stillness},
                                  -1);
  return (channels - mean) / stddev * is_visible;
}

Tensor compute_relative_features(const Tensor& keypoints, const Tensor& frame_size, bool mirror,
                                 const Tensor& mean, const Tensor& stddev) {
  const auto compute_length = [](const Tensor& values) {
    return values.square().sum(-1, true).sqrt();
  };
  const auto compress_length = [&](const Tensor& values) {
    return values * (compute_length(values) + kRootEpsilon).rsqrt();
  };
  const auto compute_mean = [](const Tensor& values, at::IntArrayRef dims) {
    return values.nanmean(dims, true);
  };

  const Tensor offset = keypoints - compute_mean(keypoints, {1, 2, 3});
  const Tensor pose_offset = keypoints - compute_mean(keypoints, 3);
  const Tensor raw_person_size = compute_mean(pose_offset.square().sum(-1, true), {2, 3}).sqrt();
  const Tensor group_size =
      at::maximum(compute_mean(raw_person_size, 1),
                  kMinGroupSize * frame_size.select(1, 1).view({-1, 1, 1, 1, 1}));
  const Tensor person_size = at::maximum(raw_person_size, kMinRelativePersonSize * group_size);
  const Tensor is_on_right =
      compute_mean(offset.narrow(-1, 0, 1), {2, 3}) > kSideTolerance * group_size;
  const Tensor side_sign = 1 - 2 * is_on_right.to(keypoints.dtype());
  const Tensor axis_signs =
      at::cat({mirror ? side_sign : at::ones_like(side_sign), at::ones_like(side_sign)}, -1);

  const Tensor displacements = at::diff(keypoints, 1, 2).nan_to_num();
  const Tensor velocity =
      (keypoints.size(2) > 1 ? at::cat({displacements.narrow(2, 0, 1), displacements}, 2)
                             : at::zeros_like(keypoints)) *
      axis_signs / person_size;
  const Tensor position = compress_length(offset * axis_signs / group_size);
  const Tensor motion = compress_length(velocity);
  const Tensor x = keypoints.narrow(-1, 0, 1);
  const Tensor channels = at::cat(
      {position, compute_length(position), side_sign.expand_as(x), motion, compute_length(motion),
       compress_length((keypoints - compute_mean(keypoints, 2)) * axis_signs / person_size),
       pose_offset * axis_signs / person_size,
       (-kRelativeStillnessRate * compute_length(velocity)).exp()},
      -1);
  return ((channels - mean) / stddev).masked_fill(x.isnan(), 0);
}

}  // namespace osgar::ops::reference
