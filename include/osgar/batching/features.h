#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include "osgar/batching/clip_tensors.h"
#include "osgar/config/section.h"

namespace osgar::batching {

/// Selects the per-joint input channels of a model.
struct FeatureConfig {
  bool is_relative = false;  // selects ops::compute_relative_features over compute_joint_features
  bool uses_mirror = true;   // applies only if is_relative
  bool uses_position = true;
  bool uses_motion = true;
  bool uses_pose = true;
  bool uses_stillness = true;

  [[nodiscard]] std::vector<int64_t> get_channel_indices() const;
};

FeatureConfig read_feature_config(ConfigSection section);

struct Batch {
  ClipTensors clips;
  at::Tensor joints;   // [B, N, T, J, F], standardized; zeros where missing
  at::Tensor present;  // [B, N] bool, false for padding; each clip has at least one
};

/// Converts keypoints to standardized features. The statistics are saved with the model.
class FeaturesImpl : public torch::nn::Module {
 public:
  explicit FeaturesImpl(const FeatureConfig& config);

  /// Estimates each channel's mean and standard deviation over the visible joints of `clips`.
  void fit(const ClipTensors& clips);

  Batch forward(const ClipTensors& clips);

 private:
  FeatureConfig config_;
  at::Tensor mean_;  // one value per channel, including disabled channels
  at::Tensor stddev_;
};
TORCH_MODULE(Features);

}  // namespace osgar::batching
