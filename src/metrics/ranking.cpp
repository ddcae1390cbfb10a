#include "metrics/ranking.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace osgar::metrics {
namespace {

using CountField = int32_t ScoreTieGroup::*;
constexpr CountField kKnownField = &ScoreTieGroup::known_count;
constexpr CountField kUnknownField = &ScoreTieGroup::unknown_count;

/// Returns the fraction of (known, unknown) pairs that are concordant and counted by `known_field`.
double compute_concordant_pair_fraction(const MetricCounts& counts, CountField known_field) {
  int64_t lower_score_count = 0;
  int64_t half_pair_count = 0;  // a tie counts as half a pair
  for (const ScoreTieGroup& group : counts.tie_groups) {
    half_pair_count += group.unknown_count * (2 * lower_score_count + group.*known_field);
    lower_score_count += group.*known_field;
  }
  return divide_counts(half_pair_count, 2 * counts.known_count * counts.unknown_count);
}

double compute_fpr_at_95_recall(const auto& tie_groups, CountField positive_field,
                                CountField negative_field, int64_t positive_count,
                                int64_t negative_count) {
  int64_t true_positive_count = 0;
  int64_t false_positive_count = 0;
  for (const ScoreTieGroup& group : tie_groups) {
    true_positive_count += group.*positive_field;
    false_positive_count += group.*negative_field;
    if (100 * true_positive_count >= 95 * positive_count) break;
  }
  return divide_counts(false_positive_count, negative_count);
}

/// Counts `clips` with the smallest known class count that is consistent with them.
MetricCounts count_clips(ClipSpan clips) {
  int max_label = 0;
  for (const EvaluatedClip& clip : clips) {
    max_label = std::max({max_label, clip.predicted_class, clip.is_known ? clip.label : 0});
  }
  return RankedClips(clips, max_label + 1).compute_counts();
}

}  // namespace

double compute_auroc(const MetricCounts& counts) {
  return compute_concordant_pair_fraction(counts, kKnownField);
}

double compute_oscr(const MetricCounts& counts) {
  return compute_concordant_pair_fraction(counts, &ScoreTieGroup::correct_count);
}

double compute_aupr(const MetricCounts& counts) {
  int64_t true_positive_count = 0;
  int64_t rejected_count = 0;
  double precision_sum = 0;
  for (const ScoreTieGroup& group : std::views::reverse(counts.tie_groups)) {
    true_positive_count += group.unknown_count;
    rejected_count += group.unknown_count + group.known_count;
    // In a resample, the highest tie groups may be empty.
    precision_sum += divide_counts(group.unknown_count * true_positive_count,
                                   std::max<int64_t>(rejected_count, 1));
  }
  return precision_sum / static_cast<double>(counts.unknown_count);
}

double compute_fpr95(const MetricCounts& counts) {
  return compute_fpr_at_95_recall(counts.tie_groups, kKnownField, kUnknownField, counts.known_count,
                                  counts.unknown_count);
}

double compute_fpr95_unknown_positive(const MetricCounts& counts) {
  return compute_fpr_at_95_recall(std::views::reverse(counts.tie_groups), kUnknownField,
                                  kKnownField, counts.unknown_count, counts.known_count);
}

bool has_known_and_unknown(ClipSpan clips) {
  const auto known_count = std::ranges::count_if(clips, &EvaluatedClip::is_known);
  return known_count > 0 && known_count < std::ssize(clips);
}

Curve compute_roc_curve(ClipSpan clips) {
  const MetricCounts counts = count_clips(clips);
  Curve curve{{0}, {0}};
  int64_t known_count = 0;
  int64_t unknown_count = 0;
  for (const ScoreTieGroup& group : std::views::reverse(counts.tie_groups)) {
    curve.x.push_back(divide_counts(known_count += group.known_count, counts.known_count));
    curve.y.push_back(divide_counts(unknown_count += group.unknown_count, counts.unknown_count));
  }
  return curve;
}

Curve compute_precision_recall_curve(ClipSpan clips) {
  const MetricCounts counts = count_clips(clips);
  Curve curve;
  int64_t rejected_count = 0;
  int64_t unknown_count = 0;
  for (const ScoreTieGroup& group : std::views::reverse(counts.tie_groups)) {
    rejected_count += group.known_count + group.unknown_count;
    if (group.unknown_count == 0) continue;
    curve.x.push_back(divide_counts(unknown_count, counts.unknown_count));
    curve.x.push_back(divide_counts(unknown_count += group.unknown_count, counts.unknown_count));
    curve.y.insert(curve.y.end(), 2, divide_counts(unknown_count, rejected_count));
  }
  return curve;
}

Curve compute_mean_curve(std::span<const Curve> curves) {
  constexpr int kStepCount = 200;
  Curve mean_curve;
  for (int i = 0; i <= kStepCount; ++i) {
    const double x = mean_curve.x.emplace_back(static_cast<double>(i) / kStepCount);
    double y_sum = 0;
    for (const Curve& curve : curves) {
      const size_t upper = std::ranges::upper_bound(curve.x, x) - curve.x.begin();
      y_sum += upper == curve.x.size()
                   ? curve.y.back()
                   : std::lerp(curve.y[upper - 1], curve.y[upper],
                               (x - curve.x[upper - 1]) / (curve.x[upper] - curve.x[upper - 1]));
    }
    mean_curve.y.push_back(y_sum / static_cast<double>(curves.size()));
  }
  return mean_curve;
}

}  // namespace osgar::metrics
