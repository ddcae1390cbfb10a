#pragma once

#include <filesystem>

#include "metrics/jackknife.h"
#include "osgar/base/warning.h"

namespace osgar::compare {

/// Each path is a run directory, an evaluation's directory or a score file. Neither side is empty.
struct CompareRequest {
  std::vector<std::filesystem::path> run_paths;
  std::vector<std::filesystem::path> baseline_paths;
};

struct MetricComparison {
  const metrics::Metric* metric;
  double mean;
  double baseline_mean;
  metrics::MeanEstimate difference;  // mean - baseline_mean
};

struct RunWarning {
  Warning warning;
  std::vector<std::string> run_paths;  // of the runs that have it
};

struct RunComparison {
  size_t run_count = 0;
  size_t baseline_run_count = 0;
  size_t split_count = 0;
  size_t video_count = 0;                      // 0 if a split's videos are not given
  bool covers_seeds = true;                    // true if every split has several runs on both sides
  std::vector<MetricComparison> metrics = {};  // those that every run provides
  std::vector<std::string> notes = {};         // what the intervals cover, and what is omitted
  std::vector<RunWarning> warnings = {};
};

/// Returns the paired differences of the runs from the baseline runs. Throws UserError for invalid
/// input, and unless both sides have the same clips, labels and class splits.
RunComparison compare_runs(const CompareRequest& request);

}  // namespace osgar::compare
