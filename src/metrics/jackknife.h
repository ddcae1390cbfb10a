#pragma once

#include <string>

#include "metrics/summary.h"

// These functions estimate a metric's mean over runs and class splits, with a standard error that
// covers the sampling of videos and, in a split with several runs, of training seeds. The splits
// are fixed, and have equal weight. docs/compare.md gives the formulas.

namespace osgar::metrics {

/// A view of one run's results. The order of clips, videos and classes may differ between runs.
struct RunClips {
  ClipSpan clips;
  std::span<const std::string> video_names;  // indexed by EvaluatedClip::video_index
  int known_class_count = 0;
};

/// The runs of one class split, one per seed. They have the same known and unknown clips.
using SplitRuns = std::vector<RunClips>;

struct MeanEstimate {
  double value = 0;
  /// The 95% interval. It requires each of the metric's required classes in two videos of every
  /// split, and in kMinVideoCount videos overall.
  std::optional<ConfidenceInterval> interval = {};
  /// Two-sided, for a true value of 0. For a difference, p < 0.05 if and only if `interval`
  /// excludes 0.
  std::optional<double> p_value = {};
};

/// Returns the mean of `metric` over `splits`, or nullopt if it is undefined in one. Videos with
/// the same name in different splits are resampled together. Throws std::invalid_argument if there
/// is no split, a split has no run, or its runs differ in a video's known or unknown clip count.
std::optional<MeanEstimate> estimate_mean(const Metric& metric, std::span<const SplitRuns> splits);

/// Returns the mean over `splits_a` minus the mean over `splits_b`, paired by video. splits_a[i]
/// and splits_b[i] are the same split, and may differ in run count. Otherwise as estimate_mean().
std::optional<MeanEstimate> estimate_difference(const Metric& metric,
                                                std::span<const SplitRuns> splits_a,
                                                std::span<const SplitRuns> splits_b);

}  // namespace osgar::metrics
