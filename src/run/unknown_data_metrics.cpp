#include "run/unknown_data_metrics.h"

#include <algorithm>

namespace osgar::run {

report::UnknownDatasetResults measure_unknown_dataset(
    const UnknownDataset& dataset, std::span<const report::ScoreRow> dataset_rows,
    const report::EvaluationResults& results, std::span<const report::ScoreRow> test_rows) {
  const int known_class_count = results.known_class_count;
  std::vector<metrics::EvaluatedClip> unknown_clips;
  for (const int64_t video_index : dataset.subset.video_indices) {
    unknown_clips.push_back(
        {.video_index = static_cast<int>(std::ssize(results.video_names) + video_index),
         .label = known_class_count,
         .is_known = false});
  }
  report::UnknownDatasetResults measured{dataset.name, std::ssize(unknown_clips)};
  for (report::ScoreRow dataset_row : dataset_rows) {
    const auto test_row = std::ranges::find(test_rows, dataset_row.name, &report::ScoreRow::name);
    if (test_row == test_rows.end()) continue;
    dataset_row.threshold = test_row->threshold;
    std::vector<metrics::EvaluatedClip> clips = test_row->rescore_clips(results.clips);
    std::erase_if(clips, [](const metrics::EvaluatedClip& clip) { return !clip.is_known; });
    std::ranges::copy(dataset_row.rescore_clips(unknown_clips), std::back_inserter(clips));
    for (const char* name : report::kDetectionMetricNames) {
      const auto value = metrics::get_metric(name).compute_value(clips, known_class_count);
      if (value) measured.metrics_by_score[dataset_row.name][name] = *value;
    }
    if (dataset_row.name != results.score_name) continue;
    measured.roc_curve = metrics::compute_roc_curve(clips);
    measured.estimates =
        metrics::summarize_metrics(clips, known_class_count, known_class_count + 1).estimates;
  }
  for (metrics::MetricEstimate& estimate : measured.estimates) {
    if (std::ranges::count(report::kDetectionMetricNames, estimate.metric->name) == 0)
      estimate = {estimate.metric};
  }
  return measured;
}

}  // namespace osgar::run
