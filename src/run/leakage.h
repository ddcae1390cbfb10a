#pragma once

#include "run/data.h"

namespace osgar::run {

/// Returns a warning if a clip to evaluate is identical to a training clip.
std::optional<Warning> check_duplicates(const OpenSetData& data);

/// Throws UserError if the model at `model_path`, whose training data `provenance` records, was
/// trained on an unknown class or a test clip of `data`.
void check_no_leakage(const inference::TrainingProvenance& provenance, const OpenSetData& data,
                      const std::filesystem::path& model_path);

}  // namespace osgar::run
