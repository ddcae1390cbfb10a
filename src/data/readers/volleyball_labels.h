#pragma once

#include "osgar/data/dataset.h"

namespace osgar::data {

/// Replaces the labels of a Volleyball `dataset` with those of <video>/annotations_corrected.txt at
/// or below `labels_path`, removes the clips that those files omit, and adds notes on both.
/// Throws UserError if a video of `dataset` has no such file.
void apply_corrected_labels(Dataset& dataset, const std::filesystem::path& labels_path);

}  // namespace osgar::data
