#pragma once

#include "run/data.h"

namespace osgar::run {

/// Calibration networks are indexed after the members.
uint64_t get_member_seed(size_t member_index, const Config& config);

/// Returns the model with its initial weights. Throws UserError if `config` is invalid for `data`.
inference::Model initialize_model(const Config& config, const OpenSetData& data);

}  // namespace osgar::run
