#pragma once

#include "models/layers/resnet18.h"
#include "models/stems/keypoint_stems.h"

namespace osgar::models {

struct RgbConfig {
  bool is_enabled = false;
  std::string weights_path = "hf:timm/resnet18.a1_in1k/model.safetensors";
};

RgbConfig read_rgb_config(ConfigSection& model);

/// Returns `spec` with `modality` and the encoder weights if RGB is enabled, else marked adapted.
BackboneSpec apply_rgb_config(BackboneSpec spec, const RgbConfig& config,
                              data::InputModality modality);

/// The RGB stem of ARG and DIN: RoIAlign of each person's box, a projection, LayerNorm and ReLU.
class BoxStem : public PersonTokenizer {
 public:
  /// With `freeze_encoder`, the image encoder trains only in Stage::kEncoderFinetune.
  BoxStem(int64_t width, bool freeze_encoder);

  PersonTokens forward(const batching::Batch& batch, const at::Tensor& frame_indices) override;
  void set_stage(Stage stage) override {
    image_encoder_->is_frozen = freeze_encoder_ && stage != Stage::kEncoderFinetune;
  }

 private:
  bool freeze_encoder_;
  ResNet18 image_encoder_;
  Linear projection_;
  LayerNorm norm_;
};

/// The RGB stem of DFWSGAR. Each feature map cell is a location, with a motion feature added: its
/// correlation with the neighboring cells of the next frame.
class FeatureMapStem : public SceneTokenizer {
 public:
  explicit FeatureMapStem(int64_t width);

  SceneTokens forward(const batching::Batch& batch, const at::Tensor& frame_indices) override;

 private:
  ResNet18 image_encoder_;
  Linear descriptor_layer_;
  Linear motion_layer_;
  Linear projection_;
};

}  // namespace osgar::models
