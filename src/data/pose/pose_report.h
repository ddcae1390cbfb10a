#pragma once

#include "osgar/data/pose/pose_file.h"
#include "osgar/data/pose/pose_options.h"

// Turns the statistics of pose input into notes and warnings.

namespace osgar::data {

void report_statistics(const PoseStatistics& statistics, const PoseOptions& options,
                       PoseSequence& sequence);

/// The outcome of converting one pose file or annotation of a dataset.
struct SourceReport {
  std::vector<std::string> clip_ids = {};
  FrameSize size = {};
  PoseStatistics statistics = {};
  std::vector<std::string> notes = {};
  std::vector<Warning> warnings = {};
};

/// Reports the total statistics of `sources`, and each distinct note or warning with its clips.
void report_sources(std::span<const SourceReport> sources, const PoseOptions& options,
                    Dataset& dataset);

}  // namespace osgar::data
