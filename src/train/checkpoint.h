#pragma once

#include <filesystem>

#include "osgar/torch_utils/state_dict.h"
#include "train/history.h"

namespace osgar::train {

/// Writes `state` and `history`, but no generator state, which derives from the seed and the step.
void save_checkpoint(const std::filesystem::path& path, const torch_utils::StateDict& state,
                     const History& history);

/// Reads a checkpoint's history without its tensors. Throws UserError if it is inconsistent with a
/// run of `step_count` steps.
History load_history(const std::filesystem::path& path, int64_t step_count,
                     int64_t steps_per_epoch);

/// Copies a checkpoint's tensors into `state`, and returns its history like load_history().
/// Throws UserError if the file is corrupt.
History load_checkpoint(const std::filesystem::path& path, const torch_utils::StateDict& state,
                        int64_t step_count, int64_t steps_per_epoch);

/// Like load_checkpoint(), but copies only the network's tensors, into `network_state`.
History load_checkpoint_weights(const std::filesystem::path& path,
                                const torch_utils::StateDict& network_state, int64_t step_count,
                                int64_t steps_per_epoch);

}  // namespace osgar::train
