#pragma once

#include "osgar/data/dataset.h"
#include "report/plot.h"
#include "report/results.h"

namespace osgar::report {

using CurveFunction = metrics::Curve (*)(metrics::ClipSpan clips);

/// Returns the ROC and the precision-recall figure. `make_series` is called with the function of
/// each curve, and `name_suffix` is appended to the file names.
std::array<Figure, 2> make_ranking_figures(
    const std::function<std::vector<Series>(CurveFunction)>& make_series,
    const std::string& name_suffix = "");

/// Returns Gaussian kernel density estimates of the known and unknown scores (the paper's Fig. 3).
Plot make_density_plot(metrics::ClipSpan clips, double threshold);

/// Plots `column_name` by epoch, with one series per network. A missing `history_path` or column
/// gives no series.
Plot make_training_plot(const std::filesystem::path& history_path, const std::string& column_name);

/// Returns the confusion matrix, with a row per class, and a last column for rejected clips.
Figure make_confusion_figure(const EvaluationResults& results);

struct ClipPreview {
  data::Clip clip;
  std::string jpeg_bytes = {};  // the middle frame, if the model uses RGB input
};

/// Returns an SVG of the skeletons in the middle frame, and translucently in the first and last.
std::string render_clip_preview(const ClipPreview& preview, const data::Layout& layout);

}  // namespace osgar::report
