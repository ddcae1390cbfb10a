#pragma once

#include <filesystem>

#include "train/schedule.h"
#include "train/training_step.h"

namespace osgar::train {

/// The settings of models::Stage::kEncoderFinetune, which has a constant learning rate.
struct EncoderStageConfig {
  int64_t epoch_count = 0;
  int64_t batch_size = 8;
  double learning_rate = 1e-5;
};

struct TrainConfig {
  int64_t epoch_count = 100;
  int64_t min_step_count = 0;  // the epoch count is increased to reach this step count
  int64_t batch_size = 128;
  int64_t fold_count = 1;  // the ensemble size; if above 1, each network holds out one fold
  int64_t calibration_network_count = 0;  // additional networks, each of which holds out one fold
  LearningRateSchedule schedule;
  ops::AdamOptions adam_options;
  Precision precision = Precision::kAuto;
  std::filesystem::path init_from;  // a run directory or model file with the initial weights
  batching::AugmentConfig augment_config;
  EncoderStageConfig encoder_stage = {};
  int64_t validation_interval = 0;  // in epochs; 0 disables validation

  [[nodiscard]] int64_t get_network_count() const { return fold_count + calibration_network_count; }
  [[nodiscard]] TrainConfig make_encoder_stage_config() const;
};

TrainConfig read_train_config(ConfigSection& root_section, const models::BackboneSpec& backbone);

}  // namespace osgar::train
