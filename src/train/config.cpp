#include "train/config.h"

namespace osgar::train {
namespace {

/// docs/threshold.md has the measurements behind these counts.
int64_t get_default_calibration_network_count(int64_t fold_count, bool uses_rgb) {
  // With its member, each fold then has three networks, whose mean score varies like an ensemble's.
  if (fold_count > 1) return uses_rgb ? 0 : std::min(2 * fold_count, openset::kMaxNetworkCount);
  return uses_rgb ? 2 : 3;
}

}  // namespace

TrainConfig TrainConfig::make_encoder_stage_config() const {
  TrainConfig stage_config = *this;
  stage_config.epoch_count = encoder_stage.epoch_count;
  stage_config.min_step_count = 0;
  stage_config.batch_size = encoder_stage.batch_size;
  stage_config.schedule = {.learning_rate = encoder_stage.learning_rate, .drop_fractions = {}};
  return stage_config;
}

TrainConfig read_train_config(ConfigSection& root_section, const models::BackboneSpec& backbone) {
  TrainConfig config;
  ConfigSection section = root_section.get_section("train");
  section.read("epochs", config.epoch_count, make_closed_range(1, 1e6));
  section.read("min_steps", config.min_step_count, make_closed_range(0, 1e9));
  section.read("batch_size", config.batch_size, make_closed_range(1, 65536));
  section.read("folds", config.fold_count, make_closed_range(1, openset::kMaxNetworkCount));
  config.calibration_network_count =
      get_default_calibration_network_count(config.fold_count, backbone.input_spec.uses_rgb());
  section.read("calibration_networks", config.calibration_network_count,
               make_closed_range(0, openset::kMaxNetworkCount));
  config.schedule = read_schedule(section);
  section.read_enum("optimizer", config.adam_options.decay_mode, {"adam", "adamw"});
  section.read("weight_decay", config.adam_options.weight_decay, make_range_at_least(0));
  section.read("epsilon", config.adam_options.epsilon, make_range_above(0));
  section.read("clip_norm", config.adam_options.clip_norm, make_range_above(0));
  section.read_enum("precision", config.precision, {"auto", "float32", "tf32", "bfloat16"});
  section.read("init_from", config.init_from);
  section.read("validate_every", config.validation_interval, make_closed_range(0, 1e6));
  if (backbone.has_encoder_stage()) {
    section.read("trunk_epochs", config.encoder_stage.epoch_count, make_closed_range(0, 1e6));
    section.read("trunk_batch_size", config.encoder_stage.batch_size, make_closed_range(1, 65536));
    section.read("trunk_learning_rate", config.encoder_stage.learning_rate, make_range_above(0));
  }
  const ConfigSection augment_section = root_section.get_section("augment");
  config.augment_config = batching::read_augment_config(augment_section);
  if (const double trim = config.augment_config.trim; backbone.input_spec.uses_rgb() && trim > 0)
    augment_section.throw_invalid_value(
        "trim", fmt::format("is {}, but it interpolates keypoints only. Set it to 0.", trim));
  return config;
}

}  // namespace osgar::train
