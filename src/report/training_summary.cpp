#include "report/training_summary.h"

#include <numeric>

#include "metrics/metric_counts.h"

namespace osgar::report {

int64_t PredictionCounts::get_clip_count() const {
  return std::reduce(clip_counts.begin(), clip_counts.end());
}

std::optional<double> PredictionCounts::compute_accuracy() const {
  if (get_clip_count() == 0) return std::nullopt;
  return metrics::divide_counts(std::reduce(correct_counts.begin(), correct_counts.end()),
                                get_clip_count());
}

std::optional<double> PredictionCounts::compute_accuracy(size_t label) const {
  if (label >= clip_counts.size() || clip_counts[label] == 0) return std::nullopt;
  return metrics::divide_counts(correct_counts[label], clip_counts[label]);
}

}  // namespace osgar::report
