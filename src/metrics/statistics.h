#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace osgar::metrics {

/// Returns the quantile of `sorted_values` at `fraction`, with NumPy's linear interpolation.
double compute_linear_quantile(std::span<const double> sorted_values, double fraction);
double compute_nearest_quantile(std::span<const double> sorted_values, double fraction);

/// Returns the mean of compute_value(run) over `runs`, or nullopt if any value is nullopt.
std::optional<double> compute_mean_over_runs(const auto& runs, const auto& compute_value) {
  double value_sum = 0;
  for (const auto& run : runs) {
    const std::optional<double> value = compute_value(run);
    if (!value) return std::nullopt;
    value_sum += *value;
  }
  return value_sum / static_cast<double>(runs.size());
}

struct ConfidenceInterval {
  double low;
  double high;
};

/// Returns each video's count in `video_count` draws with replacement. The draws are portable.
std::vector<int> sample_video_weights(int video_count, size_t resample_index);

using StatisticsFunction = std::function<std::vector<std::optional<double>>(std::span<const int>)>;

/// Returns the 2.5th and 97.5th percentiles of each statistic, over the resamples on which it is
/// not nullopt. `compute_statistics` takes the video weights, and is called from several threads.
std::vector<std::optional<ConfidenceInterval>> compute_bootstrap_intervals(
    int video_count, const StatisticsFunction& compute_statistics);

struct MeanStddev {
  double mean = 0;
  std::optional<double> stddev = {};  // with Bessel's correction, so nullopt for one value
};

/// Returns the statistics of `values`, one per seed, or nullopt if there are none.
std::optional<MeanStddev> compute_mean_stddev(std::span<const double> values);

/// Returns true if |a.mean - b.mean| > hypot(a.stddev, b.stddev) and any `interval` of that
/// difference excludes 0. A single seed has no stddev, so it is never conclusive.
bool is_conclusive(MeanStddev a, MeanStddev b, std::optional<ConfidenceInterval> interval);

}  // namespace osgar::metrics
