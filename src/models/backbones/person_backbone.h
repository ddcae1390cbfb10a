#pragma once

#include "models/stems/rgb_stems.h"

namespace osgar::models {

struct PersonStemConfig {
  RgbConfig rgb_config;
  EmbeddingConfig embedding_config;  // keypoint input only
  bool freeze_encoder = false;       // RGB input only; applies after Stage::kEncoderFinetune

  void read_keys(ConfigSection& model);
};

/// The base of ARG and DIN: a keypoint or RGB stem, and a fine-tuning stage for its image encoder.
class PersonBackbone : public Backbone {
 public:
  void set_stage(Stage stage) final { stem_->set_stage(stage_ = stage); }
  [[nodiscard]] int64_t get_training_frame_count() const final {
    return uses_relation_module() ? training_frame_count_ : 1;
  }

 protected:
  PersonBackbone(const PersonStemConfig& config, const InputShape& shape, int64_t width,
                 int64_t training_frame_count);

  [[nodiscard]] bool uses_relation_module() const { return stage_ == Stage::kFullModel; }
  PersonTokenizer& get_stem() { return *stem_; }

 private:
  std::shared_ptr<PersonTokenizer> stem_;
  int64_t training_frame_count_;
  Stage stage_ = Stage::kFullModel;
};

}  // namespace osgar::models
