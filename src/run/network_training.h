#pragma once

#include "run/data.h"
#include "run/directory.h"

namespace osgar::run {

/// Throws UserError if train.validate_every is set, but no network of `model` has held-out clips.
void check_validation_clips(const inference::Model& model, const Config& config,
                            const OpenSetData& data);

/// Trains the members of `model` and then its calibration networks on `device`. Each resumes from
/// its checkpoint in `run_directory`, if there is one.
void train_networks(inference::Model& model, const Config& config, const OpenSetData& data,
                    const RunDirectory& run_directory, at::Device device);

}  // namespace osgar::run
