#include "metrics/summary.h"

#include <algorithm>
#include <cmath>

#include "metrics/ranking.h"

namespace osgar::metrics {
namespace {

using enum RequiredClasses;

double compute_accuracy(const MetricCounts& counts) {
  return divide_counts(counts.correct_count, counts.known_count);
}

double compute_known_acceptance_rate(const MetricCounts& counts) {
  const auto& [support, rejection_count, true_rejection_count] = counts.class_counts.back();
  const int64_t false_rejection_count = rejection_count - true_rejection_count;
  return divide_counts(counts.known_count - false_rejection_count, counts.known_count);
}

double compute_unknown_rejection_rate(const MetricCounts& counts) {
  return divide_counts(counts.class_counts.back().true_positive_count, counts.unknown_count);
}

double compute_open_macro_f1(const MetricCounts& counts) {
  double f1_sum = 0;
  int class_count = 0;
  for (const auto& [support, predicted_count, true_positive_count] : counts.class_counts) {
    if (support + predicted_count == 0) continue;  // its F1 is 0 / 0
    f1_sum += divide_counts(2 * true_positive_count, support + predicted_count);
    ++class_count;
  }
  return f1_sum / class_count;
}

double compute_ece(const MetricCounts& counts) {
  double gap_sum = 0;
  for (const double gap : counts.calibration_gaps) gap_sum += std::abs(gap);
  return gap_sum / static_cast<double>(counts.known_count);
}

constexpr Metric kMetrics[] = {
    {"accuracy", "Accuracy", true, kKnown, {.prediction = true}, compute_accuracy},
    {"auroc", "AUROC", true, kBoth, {.score = true}, compute_auroc},
    {"aupr", "AUPR", true, kBoth, {.score = true}, compute_aupr},
    {"fpr95", "FPR95", false, kBoth, {.score = true}, compute_fpr95},
    {"fpr95_unknown_positive",
     "FPR95 (unknown positive)",
     false,
     kBoth,
     {.score = true},
     compute_fpr95_unknown_positive},
    {"oscr", "OSCR", true, kBoth, {.score = true, .prediction = true}, compute_oscr},
    {"open_macro_f1",
     "Open macro-F1",
     true,
     kBoth,
     {.prediction = true, .rejection = true},
     compute_open_macro_f1},
    {"ece", "ECE", false, kKnown, {.prediction = true, .confidence = true}, compute_ece},
    {"known_accepted",
     "Known accepted",
     true,
     kKnown,
     {.rejection = true},
     compute_known_acceptance_rate},
    {"unknown_rejected",
     "Unknown rejected",
     true,
     kUnknown,
     {.rejection = true},
     compute_unknown_rejection_rate},
};

std::optional<double> compute_metric(const Metric& metric, const MetricCounts& counts) {
  if (metric.get_support(counts.known_count, counts.unknown_count) == 0) return std::nullopt;
  return metric.compute_from_counts(counts);
}

bool has_interval(const Metric& metric, const RankedClips& clips) {
  return metric.get_support(clips.get_known_video_count(), clips.get_unknown_video_count()) >=
         kMinVideoCount;
}

std::vector<MetricEstimate> estimate_all_metrics(const RankedClips& clips) {
  const auto compute_values = [&](std::span<const int> video_weights) {
    const MetricCounts counts = clips.compute_counts(video_weights);
    std::vector<std::optional<double>> values;
    for (const Metric& metric : kMetrics) values.push_back(compute_metric(metric, counts));
    return values;
  };
  const auto intervals = compute_bootstrap_intervals(clips.get_video_count(), compute_values);
  const MetricCounts counts = clips.compute_counts();
  std::vector<MetricEstimate> estimates;
  for (const Metric& metric : kMetrics) {
    estimates.push_back({.metric = &metric, .value = compute_metric(metric, counts)});
    if (has_interval(metric, clips)) estimates.back().interval = intervals[&metric - kMetrics];
  }
  return estimates;
}

ClassMetrics compute_class_metrics(ClipSpan clips, int label, int known_class_count) {
  ClassMetrics class_metrics{.confusion_row = std::vector<int64_t>(known_class_count + 1)};
  int64_t correct_count = 0;
  for (const EvaluatedClip& clip : clips) {
    if (clip.label != label) continue;
    ++class_metrics.clip_count;
    ++class_metrics.confusion_row[clip.is_rejected ? known_class_count : clip.predicted_class];
    if (clip.predicted_class == label) ++correct_count;
  }
  if (class_metrics.clip_count == 0) return class_metrics;
  class_metrics.rejection_rate =
      divide_counts(class_metrics.confusion_row.back(), class_metrics.clip_count);
  if (label < known_class_count) {
    class_metrics.accuracy = divide_counts(correct_count, class_metrics.clip_count);
    return class_metrics;
  }
  std::vector<EvaluatedClip> subset(clips.begin(), clips.end());
  std::erase_if(subset, [&](const auto& clip) { return !clip.is_known && clip.label != label; });
  const MetricCounts counts = RankedClips(subset, known_class_count).compute_counts();
  if (counts.known_count > 0) class_metrics.auroc = compute_auroc(counts);
  return class_metrics;
}

}  // namespace

int64_t Metric::get_support(int64_t known_count, int64_t unknown_count) const {
  if (required_classes == kBoth) return std::min(known_count, unknown_count);
  return required_classes == kKnown ? known_count : unknown_count;
}

std::optional<double> Metric::compute_value(ClipSpan clips, int known_class_count) const {
  return compute_metric(*this, RankedClips(clips, known_class_count).compute_counts());
}

std::span<const Metric> get_all_metrics() { return kMetrics; }

const Metric& get_metric(std::string_view name) {
  return *std::ranges::find(kMetrics, name, &Metric::name);
}

MetricSummary summarize_metrics(ClipSpan clips, int known_class_count, int class_count) {
  MetricSummary summary{.estimates = estimate_all_metrics(RankedClips(clips, known_class_count))};
  for (int label = 0; label < class_count; ++label) {
    summary.class_metrics.push_back(compute_class_metrics(clips, label, known_class_count));
  }
  return summary;
}

}  // namespace osgar::metrics
