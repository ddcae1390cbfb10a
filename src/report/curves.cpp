#include "report/curves.h"

#include <cmath>
#include <map>

namespace osgar::report {

using metrics::divide_counts;

Plot make_oscr_plot(metrics::ClipSpan clips, int known_class_count) {
  const auto counts = metrics::RankedClips(clips, known_class_count).compute_counts();
  Series series{{{0}, {0}}, "OSCR"};
  int64_t unknown_count = 0;
  int64_t correct_count = 0;
  for (const metrics::ScoreTieGroup& group : counts.tie_groups) {
    unknown_count += group.unknown_count;
    correct_count += group.correct_count;
    series.x.push_back(divide_counts(unknown_count, counts.unknown_count));
    series.y.push_back(divide_counts(correct_count, counts.known_count));
  }
  return {"oscr",
          "Open-set classification rate",
          "unknown clips accepted",
          "known clips accepted and correct",
          {series}};
}

Plot make_reliability_plot(metrics::ClipSpan clips) {
  struct Bin {
    int64_t clip_count = 0;
    int64_t correct_count = 0;
    double confidence_sum = 0;
  };
  std::map<double, Bin> bins;  // by upper edge, in units of the bin width
  int64_t known_count = 0;
  for (const metrics::EvaluatedClip& clip : clips) {
    if (!clip.is_known) continue;
    Bin& bin = bins[std::ceil(clip.confidence * metrics::MetricCounts::kBinCount)];
    ++known_count;
    ++bin.clip_count;
    bin.correct_count += clip.predicted_class == clip.label;
    bin.confidence_sum += clip.confidence;
  }
  Series accuracies{{}, "accuracy", /*has_markers=*/true};
  Series fractions{{}, "clips in the bin", /*has_markers=*/true};
  for (const auto& [upper_edge, bin] : bins) {
    accuracies.x.push_back(bin.confidence_sum / static_cast<double>(bin.clip_count));
    accuracies.y.push_back(divide_counts(bin.correct_count, bin.clip_count));
    fractions.y.push_back(divide_counts(bin.clip_count, known_count));
  }
  fractions.x = accuracies.x;
  const Series diagonal{{{0, 1}, {0, 1}}, "perfect calibration"};
  return {"reliability",
          "Reliability on known clips",
          "confidence",
          "fraction",
          {accuracies, fractions, diagonal}};
}

}  // namespace osgar::report
