#pragma once

#include <span>

#include "train/history.h"

namespace osgar::train {

/// Returns a TensorBoard event file for training that began at `start_time`. As the histories grow,
/// bytes are only appended, so a network's events appear once the preceding networks are complete.
std::string format_tensorboard_events(std::span<const History> histories, double start_time);

/// Returns a row per epoch, with an empty cell for a metric that the epoch lacks. With several
/// histories, the last column is the network index.
std::string format_history_csv(std::span<const History> histories);

}  // namespace osgar::train
