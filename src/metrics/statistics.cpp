#include "metrics/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/hash.h"
#include "base/parallel.h"

namespace osgar::metrics {

double compute_linear_quantile(std::span<const double> sorted_values, double fraction) {
  const double position = fraction * static_cast<double>(sorted_values.size() - 1);
  const auto index = static_cast<size_t>(position);
  const size_t next_index = std::min(index + 1, sorted_values.size() - 1);
  return std::lerp(sorted_values[index], sorted_values[next_index],
                   position - static_cast<double>(index));
}

double compute_nearest_quantile(std::span<const double> sorted_values, double fraction) {
  return sorted_values[std::lround(fraction * static_cast<double>(sorted_values.size() - 1))];
}

std::vector<int> sample_video_weights(int video_count, size_t resample_index) {
  const uint64_t seed = hash_combine(0, resample_index);
  std::vector<int> weights(video_count);
  for (int draw = 0; draw < video_count; ++draw) ++weights[hash_combine(seed, draw) % video_count];
  return weights;
}

std::vector<std::optional<ConfidenceInterval>> compute_bootstrap_intervals(
    int video_count, const StatisticsFunction& compute_statistics) {
  constexpr size_t kResampleCount = 1000;
  std::vector<std::vector<std::optional<double>>> resample_rows(kResampleCount);
  parallel_for_each(kResampleCount, [&](size_t i) {
    resample_rows[i] = compute_statistics(sample_video_weights(video_count, i));
  });

  std::vector<std::optional<ConfidenceInterval>> intervals(resample_rows.front().size());
  for (size_t column = 0; column < intervals.size(); ++column) {
    std::vector<double> values;
    for (const auto& row : resample_rows) {
      if (const std::optional<double>& value = row[column]) values.push_back(*value);
    }
    if (values.empty()) continue;
    std::ranges::sort(values);
    intervals[column] = {compute_linear_quantile(values, 0.025),
                         compute_linear_quantile(values, 0.975)};
  }
  return intervals;
}

std::optional<MeanStddev> compute_mean_stddev(std::span<const double> values) {
  if (values.empty()) return std::nullopt;
  const auto value_count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / value_count;
  if (values.size() == 1) return MeanStddev{mean};
  double square_sum = 0;
  for (const double value : values) square_sum += (value - mean) * (value - mean);
  return MeanStddev{mean, std::sqrt(square_sum / (value_count - 1))};
}

bool is_conclusive(MeanStddev a, MeanStddev b, std::optional<ConfidenceInterval> interval) {
  if (!a.stddev || !b.stddev) return false;
  const bool excludes_zero = !interval || interval->low > 0 || interval->high < 0;
  return excludes_zero && std::abs(a.mean - b.mean) > std::hypot(*a.stddev, *b.stddev);
}

}  // namespace osgar::metrics
