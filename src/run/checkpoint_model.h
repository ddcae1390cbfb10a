#pragma once

#include "run/data.h"
#include "run/directory.h"

namespace osgar::run {

struct CheckpointModel {
  inference::Model model;  // its scores and its threshold are not fitted
  OpenSetData data;        // with the warning `unfinished_run`
  int64_t step_count = 0;  // the completed steps of all networks in `model`
};

/// Loads the members that have a checkpoint in `run_directory`, and the calibration networks that
/// have finished. Throws UserError if there is no such member, or `config` selects other data.
CheckpointModel load_checkpoint_model(const RunDirectory& run_directory, const Config& config,
                                      at::Device device);

}  // namespace osgar::run
