#include "models/stems/keypoint_stems.h"

#include <cmath>
#include <numbers>

#include "torch_utils/precision.h"

namespace osgar::models {

using at::Tensor;

Tensor compute_joint_positions(const batching::ClipTensors& clips) {
  return (clips.keypoints / clips.frame_size.view({-1, 1, 1, 1, 2})).nan_to_num();
}

Tensor compute_person_centers(const batching::ClipTensors& clips, const Tensor& frame_indices) {
  const Tensor centers =
      clips.keypoints.nanmean(3) / clips.frame_size.select(1, 0).view({-1, 1, 1, 1});
  const Tensor filled_centers = at::where(centers.isnan(), centers.nanmean(2, true), centers);
  return gather_person_frames(filled_centers, frame_indices);
}

KeypointStemImpl::KeypointStemImpl(const EmbeddingConfig& config, const InputShape& shape,
                                   int64_t width)
    : embedding_(register_module("embedding", KeypointEmbedding(config, shape, width))),
      norm_(register_module("norm", LayerNorm(width))) {}

PersonTokens KeypointStemImpl::forward(const batching::Batch& batch, const Tensor& frame_indices) {
  const ops::PackedLayout people(batch.present, batch.joints);
  Tensor features = embedding_(people.pack(batch.joints));
  if (frame_indices.defined()) {
    const Tensor person_frame_indices = expand_over_people(frame_indices, people.get_slot_count());
    features = gather_frames(features, people.pack(person_frame_indices));
  }
  return {people, batch.present, norm_(features).relu()};
}

void SceneTokenizer::register_position_embedding(int64_t width) {
  frequency_ = register_buffer("frequency", at::zeros({width, 2}));
  phase_ = register_buffer("phase", at::zeros({width}));
  // As in DETR: sines and cosines of x and y, at wavelengths of 1 to 10000 times the frame size.
  auto frequency = frequency_.accessor<float, 2>();
  auto phase = phase_.accessor<float, 1>();
  for (int64_t i = 0; i < width; ++i) {
    const double exponent = static_cast<double>(i - i % 4) / static_cast<double>(width);
    frequency[i][i / 2 % 2] = static_cast<float>(2 * std::numbers::pi * std::pow(1e4, -exponent));
    phase[i] = i % 2 == 0 ? 0 : std::numbers::pi_v<float> / 2;
  }
}

Tensor SceneTokenizer::compute_position_embedding(const Tensor& position) const {
  const torch_utils::Float32Guard float32_guard;
  return ops::linear(position, frequency_, phase_).sin_();
}

JointStem::JointStem(const InputShape& shape, int64_t width)
    : embedding_(register_module("embedding",
                                 Mlp(shape.channel_count + shape.layout.size(), width / 2, width))),
      norm_(register_module("norm", LayerNorm(width))) {
  register_position_embedding(width);
}

SceneTokens JointStem::forward(const batching::Batch& batch, const Tensor& frame_indices) {
  const int64_t joint_count = batch.joints.size(3);
  const ops::PackedLayout location_packing(
      batch.present.unsqueeze(2).expand({-1, -1, joint_count}).flatten(1), batch.joints);
  const auto pack_joints = [&](const Tensor& x) {  // [B, N, K, J, F] -> [P, K, F]
    return location_packing.pack(x.transpose(2, 3).flatten(1, 2));
  };
  const Tensor channels = gather_person_frames(batch.joints, frame_indices);
  const Tensor identity = at::eye(joint_count, channels.options());
  const Tensor joint_one_hot =
      identity.expand({channels.size(0), channels.size(1), channels.size(2), -1, -1});
  const Tensor features = norm_(embedding_(pack_joints(at::cat({channels, joint_one_hot}, -1))));
  const Tensor position =
      pack_joints(gather_person_frames(compute_joint_positions(batch.clips), frame_indices));
  return {location_packing, features, compute_position_embedding(position)};
}

}  // namespace osgar::models
