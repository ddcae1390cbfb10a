#pragma once

#include "metrics/metric_counts.h"

// These threshold-free metrics measure how well the OOD score ranks unknown clips above known ones.
// Tied clips cross a threshold together. Each metric requires known and unknown clips.

namespace osgar::metrics {

/// Returns P(unknown score > known score) + P(tie) / 2.
double compute_auroc(const MetricCounts& counts);

/// Returns the average precision, with unknown as the positive class.
double compute_aupr(const MetricCounts& counts);

/// Returns the unknown acceptance rate at the lowest threshold that accepts 95% of known clips.
double compute_fpr95(const MetricCounts& counts);

/// Returns the known rejection rate at the highest threshold that rejects 95% of unknown clips.
double compute_fpr95_unknown_positive(const MetricCounts& counts);

/// Returns the AUROC in which a pair counts only if its known clip is classified correctly.
double compute_oscr(const MetricCounts& counts);

struct Curve {
  std::vector<double> x = {};
  std::vector<double> y = {};
};

bool has_known_and_unknown(ClipSpan clips);
/// Returns the ROC curve, with unknown as the positive class and one point per distinct score.
Curve compute_roc_curve(ClipSpan clips);
/// Returns the precision as a step function of the recall, whose area is compute_aupr().
Curve compute_precision_recall_curve(ClipSpan clips);
/// Returns the pointwise mean of `curves`, whose x values ascend from 0 to 1.
Curve compute_mean_curve(std::span<const Curve> curves);

}  // namespace osgar::metrics
