#pragma once

#include <torch/nn/module.h>

#include <functional>

#include "osgar/batching/features.h"

namespace osgar::models {

struct InputSpec {
  data::InputModality modality = data::InputModality::kKeypoints;

  [[nodiscard]] bool uses_rgb() const { return modality != data::InputModality::kKeypoints; }
  /// Returns true if the backbone needs per-person keypoints or boxes.
  [[nodiscard]] bool uses_tracks() const { return modality != data::InputModality::kFrames; }
};

/// The dimensions of a network that the dataset determines.
struct InputShape {
  data::Layout layout;
  int64_t frame_count = 0;          // T
  int64_t max_person_count = 0;     // N
  int64_t class_count = 0;          // C
  int64_t action_count = 0;         // person-action classes; 0 if the dataset has none
  int64_t channel_count = 0;        // F; the network sets it from its features
  data::ImageSize image_size = {};  // zero unless the backbone uses RGB
};

/// One term of the training loss. Each is logged by name.
struct Loss {
  std::string name;
  at::Tensor value;  // a scalar: the mean over the batch
  double weight = 1;
};

struct BackboneOutput {
  std::vector<at::Tensor> scales;    // each [B, D], finest first; the last is the group's feature
  at::Tensor frames = {};            // [B, T, D]: the group's feature before pooling over time
  at::Tensor subgroup_indices = {};  // [B, N] int64, -1 if absent; undefined without clustering
  std::vector<Loss> losses = {};     // auxiliary terms; empty in evaluation mode
};

/// With RGB input, ARG and DIN first fine-tune the image encoder alone, on one frame per clip.
enum class Stage : uint8_t { kEncoderFinetune, kFullModel };

/// A feature extractor. A clip's output must not depend on other clips or on absent people.
class Backbone : public torch::nn::Module {
 public:
  virtual BackboneOutput forward(const batching::Batch& batch) = 0;

  /// Estimates input statistics from the training clips, before the first training step.
  virtual void fit(const batching::ClipTensors& /*clips*/) {}
  virtual void set_stage(Stage /*stage*/) {}
  /// Returns the number of frames per clip that a training step uses. Only their images are read.
  [[nodiscard]] virtual int64_t get_training_frame_count() const { return data::kMaxFrameCount; }
  /// Returns the longest attention sequence per clip, or 0 if none is registered.
  [[nodiscard]] int64_t get_attention_length() const { return attention_length_; }

 protected:
  /// Records an attention sequence of `token_count` tokens, whose memory use is quadratic. Above
  /// the limit, throws a UserError with `length_formula` and the `config_keys` that reduce it.
  void register_attention_length(int64_t token_count, std::string_view length_formula,
                                 std::string_view config_keys);

 private:
  int64_t attention_length_ = 0;
};

/// A configured backbone, before the input shape is known.
struct BackboneSpec {
  std::vector<std::string> scales;  // the names of BackboneOutput::scales
  int64_t width = 0;                // D
  std::function<std::shared_ptr<Backbone>(const InputShape&)> build;
  bool is_adapted = false;          // published as an RGB model, but configured for keypoints
  bool uses_action_labels = false;  // also trains on person-action labels, if the dataset has them
  bool has_frames = true;           // defines BackboneOutput::frames
  InputSpec input_spec = {};
  std::string weights_path = {};  // initial image encoder weights: a path or an hf: reference

  [[nodiscard]] bool has_encoder_stage() const {
    return input_spec.uses_rgb() && input_spec.uses_tracks();
  }
};

struct BackboneType {
  std::string_view name;
  std::string_view description;
  BackboneSpec (*configure)(ConfigSection& model);
};

std::span<const BackboneType> get_backbone_types();

}  // namespace osgar::models
