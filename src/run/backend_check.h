#pragma once

#include "run/config.h"
#include "train/trainer.h"

namespace osgar::run {

/// Returns `config` without dropout, whose masks differ between back ends.
Config remove_dropout(const Config& config);

/// Runs ops::check_kernels on the gradients of a copy of `network`, and on augmentation,
/// dropout and Adam. `network` is built from `config` and `shape`, with its features fitted.
void check_cuda_backend(const Config& config, const models::InputShape& shape,
                        const openset::Network& network, const train::TrainingSet& training_set);

}  // namespace osgar::run
