#pragma once

#include "models/stems/frame_sampling.h"
#include "osgar/models/stems/keypoint_embedding.h"

// A backbone that was published as an RGB model consists of a stem, which produces tokens, and a
// relation module, which consumes them. These stems take keypoints. K is the sampled frame count.

namespace osgar::models {

/// Returns the keypoints divided by the frame size: [B, N, T, J, 2], zeros where missing.
at::Tensor compute_joint_positions(const batching::ClipTensors& clips);

struct PersonTokens {
  ops::PackedLayout people;
  at::Tensor present;   // [B, N] bool
  at::Tensor features;  // [P, K, D]
};

/// Returns each person's mean keypoint in frame widths: [B, N, K, 2], NaN for absent people.
/// A frame without visible joints gets the mean over the person's track.
at::Tensor compute_person_centers(const batching::ClipTensors& clips,
                                  const at::Tensor& frame_indices);

class PersonTokenizer : public torch::nn::Module {
 public:
  /// Tokenizes the frames at `frame_indices` [B, K], or all frames if it is undefined.
  virtual PersonTokens forward(const batching::Batch& batch, const at::Tensor& frame_indices) = 0;
  virtual void set_stage(Stage /*stage*/) {}
};

/// Applies KeypointEmbedding, then LayerNorm and ReLU as the RGB models do after RoIAlign.
class KeypointStemImpl : public PersonTokenizer {
 public:
  KeypointStemImpl(const EmbeddingConfig& config, const InputShape& shape, int64_t width);

  PersonTokens forward(const batching::Batch& batch, const at::Tensor& frame_indices) override;

 private:
  KeypointEmbedding embedding_;
  LayerNorm norm_;
};
TORCH_MODULE(KeypointStem);

/// A token for each spatial location in each frame, without person identities.
struct SceneTokens {
  ops::PackedLayout location_packing;
  at::Tensor features;            // [P, K, D]
  at::Tensor position_embedding;  // [P, K or 1, D]: sinusoidal
};

class SceneTokenizer : public torch::nn::Module {
 public:
  /// Tokenizes the frames at `frame_indices` [B, K].
  virtual SceneTokens forward(const batching::Batch& batch, const at::Tensor& frame_indices) = 0;

 protected:
  void register_position_embedding(int64_t width);
  /// Maps (x, y) in fractions of the frame size, [..., 2], to [..., D].
  [[nodiscard]] at::Tensor compute_position_embedding(const at::Tensor& position) const;

 private:
  at::Tensor frequency_;  // [D, 2]
  at::Tensor phase_;      // [D]
};

/// Treats each joint of each present person as a location.
class JointStem : public SceneTokenizer {
 public:
  JointStem(const InputShape& shape, int64_t width);

  SceneTokens forward(const batching::Batch& batch, const at::Tensor& frame_indices) override;

 private:
  Mlp embedding_;
  LayerNorm norm_;  // without it, the position embedding dominates and convergence is slow
};

}  // namespace osgar::models
