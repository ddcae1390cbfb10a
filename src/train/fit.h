#pragma once

#include "train/trainer.h"

namespace osgar::train {

/// Execution options, which do not affect the trained weights.
struct FitOptions {
  double checkpoint_seconds = 15;
  std::optional<int64_t> parallel_count = {};  // concurrent networks; unset: limited by memory
};

/// Trains the networks of `jobs` concurrently, and returns their histories. They must have the same
/// architecture and device. On SIGINT or SIGTERM, saves checkpoints and throws InterruptedError.
std::vector<History> fit_networks(const std::vector<TrainingJob>& jobs,
                                  const FitOptions& options = {});

}  // namespace osgar::train
