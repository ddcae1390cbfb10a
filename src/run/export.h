#pragma once

#include "run/calibration.h"

namespace osgar::run {

/// Writes the averaged `outputs`, the `scores` ([B] by score name) and the `extra_tensors` of
/// `subset` to the safetensors file `path`. docs/files.md describes the format.
void export_subset(const std::filesystem::path& path, const inference::Model& model,
                   const inference::EnsembleOutputs& outputs, const torch_utils::StateDict& scores,
                   const Subset& subset, const OpenSetData& data,
                   torch_utils::StateDict extra_tensors = {});

/// Returns the fold of each training clip, and the outputs of the networks that hold a fold out.
/// `scale_names` names the features.
torch_utils::StateDict make_fold_tensors(const TrainingOutputs& outputs,
                                         std::span<const std::string> scale_names);

}  // namespace osgar::run
