#include "batching/clip_statistics.h"

#include <ATen/ATen.h>

namespace osgar::batching {
namespace {

using at::Tensor;

/// Returns at::nanmean(x, dims, /*keepdim=*/true), which is slow as isnan() does not vectorize.
Tensor compute_visible_mean(const Tensor& x, at::IntArrayRef dims) {
  const Tensor weights = x.clamp(1, 1).nan_to_num_(0);  // clamp() propagates NaN
  return x.nan_to_num(0).sum(dims, /*keepdim=*/true) / weights.sum(dims, /*keepdim=*/true);
}

/// Maps [N, T, J, B, 2] to [B, 2], which is 0 if there are no values.
Tensor compute_visible_rms(const Tensor& x) {
  return compute_visible_mean(x.square().flatten(0, 2), 0).squeeze(0).nan_to_num(0).sqrt();
}

Tensor compute_frame_difference(const Tensor& x) { return x.slice(1, 1) - x.slice(1, 0, -1); }

}  // namespace

Tensor count_people(const ClipTensors& clips) {
  return clips.compute_presence_mask().sum(1, /*keepdim=*/true, clips.keypoints.scalar_type());
}

Tensor compute_clip_statistics(const ClipTensors& clips) {
  constexpr double kUnit = 0.02;       // centers the logarithms near 0, for the linear classifier
  constexpr double kLogOffset = 0.05;  // about one pixel, in units
  // [N, T, J, B, 2], so that the reductions vectorize over clips.
  const Tensor points = clips.keypoints.movedim(0, 3).contiguous();
  const Tensor velocity = compute_frame_difference(points);
  const Tensor rms = at::cat(
      {compute_visible_rms(points - compute_visible_mean(points, {0, 2})),
       compute_visible_rms(points - compute_visible_mean(points, 2)), compute_visible_rms(velocity),
       compute_visible_rms(compute_frame_difference(velocity))},
      1);
  return (rms / (kUnit * clips.frame_size.slice(1, 1)) + kLogOffset).log();
}

Tensor map_clips(const ClipTensors& clips, const Tensor& clip_indices, ClipFunction compute_rows) {
  constexpr int64_t kClipsPerBlock = 64;
  std::vector<Tensor> blocks = clip_indices.to(clips.keypoints.device()).split(kClipsPerBlock);
  for (Tensor& block : blocks) block = compute_rows(clips.select(block));
  return at::cat(blocks).to(at::kCPU, at::kDouble);
}

}  // namespace osgar::batching
