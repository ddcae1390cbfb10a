#pragma once

#include <array>
#include <map>
#include <string>

#include "metrics/ranking.h"
#include "metrics/summary.h"

namespace osgar::report {

/// The metrics that are reported for an unknown dataset.
constexpr std::array kDetectionMetricNames = {
    "auroc", "aupr", "fpr95", "fpr95_unknown_positive", "oscr", "unknown_rejected"};

/// The metrics of a run's known clips against the clips of another dataset.
struct UnknownDatasetResults {
  std::string name;
  int64_t clip_count = 0;
  /// For the model's score, as MetricSummary::estimates. Only the detection metrics have a value.
  std::vector<metrics::MetricEstimate> estimates = {};
  metrics::Curve roc_curve = {};  // for the model's score
  std::map<std::string, std::map<std::string, double>> metrics_by_score = {};

  /// Returns nullopt if the score `score_name` could not be computed on this dataset.
  [[nodiscard]] std::optional<double> find_metric(const std::string& score_name,
                                                  const std::string& metric_name) const {
    const auto entry = metrics_by_score.find(score_name);
    if (entry == metrics_by_score.end()) return std::nullopt;
    return entry->second.at(metric_name);
  }
};

}  // namespace osgar::report
