#pragma once

#include "data/readers/composer.h"

// The two label sources of COMPOSER's CAD release: five-class annotation files, and its own
// annotations.pkl, which merges crossing with walking.

namespace osgar::data {

constexpr std::string_view kCadMergedLabelsFile = "annotations.pkl";

/// Reads `release` with the labels in `labels_path` or, if that is empty, with five-class labels
/// under `path`, or else with the release's own. Reports where the two sources disagree.
Dataset read_labeled_cad_release(ComposerRelease release, const std::filesystem::path& path,
                                 const std::filesystem::path& labels_path,
                                 const TestVideos& test_videos, const DatasetOptions& options);

}  // namespace osgar::data
