#pragma once

#include "osgar/data/dataset.h"

namespace osgar::data {

/// Selects a quarter of the training videos, for a dataset without official validation videos.
/// The result depends only on video names and clip labels, so all runs on a dataset share it.
///
/// The selection is stratified, because a class may occur in very few videos. Each class keeps at
/// least half of its clips for training and, within that limit, gets a validation clip, even if
/// that takes more than a quarter. If no video satisfies the limit, each class keeps at least one
/// clip. Returns an empty list if that fails too.
std::vector<std::string> select_validation_videos(const Dataset& dataset);

}  // namespace osgar::data
