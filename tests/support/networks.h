#pragma once

#include <string>
#include <vector>

#include "run/data.h"
#include "support/tensors.h"
#include "train/fit.h"

namespace osgar::testing {

/// Returns the default config with model.width=32, 64 synthetic clips, and `overrides` applied.
run::Config make_small_config(const std::vector<std::string>& overrides = {});

/// Returns synthetic clips of 3 known classes. Clip i has i % 5 + 1 people.
const run::OpenSetData& get_small_data();

/// Returns a seeded, untrained network for get_small_data(), with fitted feature statistics.
openset::Network make_small_network(const run::Config& config, at::Device device = at::kCPU);

train::TrainingSet make_small_training_set(at::Device device = at::kCPU);

/// Returns a TrainingStep for `network` on make_small_training_set(), configured by `config`.
train::TrainingStep make_training_step(const openset::Network& network, const run::Config& config,
                                       train::Precision precision = train::Precision::kFloat32);

/// Returns the weighted sum of `terms`. As in training, a weight of 0 gives no gradient.
Tensor sum_losses(std::span<const openset::Loss> terms);

/// Returns untrained networks for get_small_data(), with fitted scores and threshold.
inference::Model make_small_model(const run::Config& config, at::Device device = at::kCPU);

}  // namespace osgar::testing
