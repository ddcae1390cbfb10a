#pragma once

#include "data/video_pattern.h"
#include "io/pickle/value.h"

// Finds the clips of PYSKL pickles, with their videos, labels and subsets.

namespace osgar::data {

struct PysklClipConfig {
  std::filesystem::path path;        // a pickle, or a directory of pickles
  std::vector<std::string> classes;  // if empty, the labels are the names
  std::string train_split = "train";
  std::string test_split = "test";
  std::vector<std::string> test_videos;  // if set, replaces the splits
  std::optional<VideoPattern> video_pattern;
};

/// Sets the classes of `dataset`, and adds a clip without people for each selected annotation.
/// Returns those annotations.
std::vector<io::PickleValue> list_pyskl_clips(const PysklClipConfig& config,
                                              const DatasetOptions& options, Dataset& dataset);

}  // namespace osgar::data
