#pragma once

#include <string_view>

#include "metrics/metric_counts.h"
#include "metrics/statistics.h"

namespace osgar::metrics {

/// Specifies the classes whose clips a metric requires to be defined.
enum class RequiredClasses : uint8_t { kKnown, kUnknown, kBoth };

/// Flags the fields of EvaluatedClip that a metric reads, apart from is_known.
struct MetricInputs {
  bool score = false;
  bool prediction = false;  // label and predicted_class
  bool confidence = false;
  bool rejection = false;
};

struct Metric {
  std::string_view name;   // the key in metrics.json
  std::string_view title;  // the heading in tables
  bool higher_is_better;
  RequiredClasses required_classes;
  MetricInputs inputs;
  double (*compute_from_counts)(const MetricCounts& counts);

  /// Returns the count of the required classes, or the smaller count if both are required.
  [[nodiscard]] int64_t get_support(int64_t known_count, int64_t unknown_count) const;
  /// Returns the metric as a fraction, or nullopt if `clips` lacks the required classes.
  [[nodiscard]] std::optional<double> compute_value(ClipSpan clips, int known_class_count) const;
};

/// Returns every metric, in the order of metrics.json.
std::span<const Metric> get_all_metrics();
/// Returns the metric whose Metric::name is `name`, which must exist.
const Metric& get_metric(std::string_view name);

/// A metric gets a confidence interval only if each of its required classes (known, unknown) occurs
/// in at least this many videos. Otherwise the bootstrap cannot estimate between-video variance.
constexpr int kMinVideoCount = 3;

struct MetricEstimate {
  const Metric* metric;
  std::optional<double> value;
  std::optional<ConfidenceInterval> interval;  // 95%, over videos; see kMinVideoCount
};

struct ClassMetrics {
  int64_t clip_count = 0;
  std::optional<double> accuracy;        // known classes only; ignores rejection
  std::optional<double> rejection_rate;  // fraction of `clip_count`
  std::optional<double> auroc;           // unknown classes only; against all known clips
  std::vector<int64_t> confusion_row;    // [C + 1]: clips per prediction, "unknown" last
};

struct MetricSummary {
  std::vector<MetricEstimate> estimates;    // in the order of get_all_metrics()
  std::vector<ClassMetrics> class_metrics;  // indexed by label
};

/// Returns all metrics, deterministically. `class_count` includes the unknown classes.
MetricSummary summarize_metrics(ClipSpan clips, int known_class_count, int class_count);

}  // namespace osgar::metrics
