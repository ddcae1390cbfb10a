#include "osgar/batching/features.h"

#include <ATen/ATen.h>

#include "ops/keypoint_features.h"

namespace osgar::batching {
namespace {

using at::Tensor;

ops::KeypointFeatures compute_all_channels(const FeatureConfig& config, const ClipTensors& clips,
                                           const Tensor& mean, const Tensor& stddev) {
  return config.is_relative
             ? ops::compute_relative_features(clips.keypoints, clips.frame_size, config.uses_mirror,
                                              mean, stddev)
             : ops::compute_joint_features(clips.keypoints, clips.frame_size, mean, stddev);
}

}  // namespace

std::vector<int64_t> FeatureConfig::get_channel_indices() const {
  const std::array is_group_enabled = {uses_position, uses_motion, uses_pose, uses_stillness};
  const auto group_ends = is_relative ? std::array{4, 9, 11, 12} : std::array{2, 4, 6, 8};
  std::vector<int64_t> channel_indices;
  for (int group_index = 0, channel = 0; channel < group_ends.back(); ++channel) {
    if (channel == group_ends[group_index]) ++group_index;
    if (is_group_enabled[group_index]) channel_indices.push_back(channel);
  }
  return channel_indices;
}

FeatureConfig read_feature_config(ConfigSection section) {
  FeatureConfig config;
  section.read("relative", config.is_relative);
  section.read("mirror", config.uses_mirror);
  section.read("position", config.uses_position);
  section.read("motion", config.uses_motion);
  section.read("pose", config.uses_pose);
  section.read("stillness", config.uses_stillness);
  if (config.get_channel_indices().empty()) {
    section.throw_invalid_value("position", "and all other features are false. Enable one.");
  }
  return config;
}

FeaturesImpl::FeaturesImpl(const FeatureConfig& config)
    : config_(config),
      mean_(register_buffer("mean", at::zeros({config.is_relative ? ops::kRelativeChannelCount
                                                                  : ops::kJointChannelCount}))),
      stddev_(register_buffer("deviation", at::ones_like(mean_))) {}

void FeaturesImpl::fit(const ClipTensors& clips) {
  const int64_t chunk_size = mean_.is_cpu() ? 32 : 512;  // 32 clips fit in the CPU cache
  constexpr double kMinStddev = 1e-6;                    // channels below this are not rescaled
  mean_.zero_();
  stddev_.fill_(1);
  const auto tensor_options = mean_.options().dtype(at::kDouble);
  Tensor channel_sums = at::zeros({mean_.numel()}, tensor_options);
  Tensor sum_of_squares = at::zeros({mean_.numel()}, tensor_options);
  Tensor joint_count = at::zeros({}, tensor_options);
  for (int64_t first_clip = 0; first_clip < clips.size(); first_clip += chunk_size) {
    const ClipTensors chunk = clips.slice(first_clip, chunk_size);
    const Tensor features = compute_all_channels(config_, chunk, mean_, stddev_).features;
    // One row per track: column sums vectorize only if there are many columns.
    const Tensor track_rows = features.flatten(2).flatten(0, 1).to(at::kDouble);
    channel_sums += track_rows.sum(0).view({-1, mean_.numel()}).sum(0);
    sum_of_squares += track_rows.square().sum(0).view({-1, mean_.numel()}).sum(0);
    joint_count += (~chunk.keypoints.isnan()).count_nonzero() / 2.0;
  }
  const Tensor mean = channel_sums / joint_count;
  const Tensor stddev = (sum_of_squares / joint_count - mean.square()).clamp_min(0).sqrt();
  mean_.copy_(mean);
  stddev_.copy_(stddev.masked_fill(stddev < kMinStddev, 1));
}

Batch FeaturesImpl::forward(const ClipTensors& clips) {
  auto [joints, present] = compute_all_channels(config_, clips, mean_, stddev_);
  if (const auto indices = config_.get_channel_indices(); std::ssize(indices) < mean_.numel()) {
    std::vector<Tensor> channels(indices.size());
    for (size_t i = 0; i < indices.size(); ++i) channels[i] = joints.select(-1, indices[i]);
    joints = at::stack(channels, -1);
  }
  return {clips, joints, present};
}

}  // namespace osgar::batching
