#pragma once

#include "report/plot.h"

namespace osgar::report {

/// Plots the fraction of known clips that are accepted and correct against the fraction of unknown
/// clips that are accepted. The area is the metric `oscr`. Requires known and unknown clips.
Plot make_oscr_plot(metrics::ClipSpan clips, int known_class_count);

/// Plots the accuracy of known clips against their mean confidence, in the bins of `ece`.
Plot make_reliability_plot(metrics::ClipSpan clips);

}  // namespace osgar::report
