#include "models/backbones/person_backbone.h"

namespace osgar::models {

void PersonStemConfig::read_keys(ConfigSection& model) {
  rgb_config = read_rgb_config(model);
  if (rgb_config.is_enabled) {
    model.read("freeze_trunk", freeze_encoder);
  } else {
    read_embedding_config(model, embedding_config);
  }
}

PersonBackbone::PersonBackbone(const PersonStemConfig& config, const InputShape& shape,
                               int64_t width, int64_t training_frame_count)
    : training_frame_count_(training_frame_count) {
  if (config.rgb_config.is_enabled) {
    stem_ = std::make_shared<BoxStem>(width, config.freeze_encoder);
  } else {
    stem_ = std::make_shared<KeypointStemImpl>(config.embedding_config, shape, width);
  }
  register_module("stem", stem_);
}

}  // namespace osgar::models
