#include "metrics/metric_counts.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <stdexcept>

namespace osgar::metrics {
namespace {

void validate_clip(const EvaluatedClip& clip, int known_class_count) {
  if (std::isnan(clip.score) || std::isnan(clip.confidence)) {
    throw std::invalid_argument("clip.score or clip.confidence is NaN");
  }
  if (clip.predicted_class < 0 || clip.predicted_class >= known_class_count || clip.label < 0 ||
      clip.is_known != (clip.label < known_class_count)) {
    throw std::invalid_argument("label, is_known or predicted_class contradicts known_class_count");
  }
}

/// Returns the bin index of `confidence`. Bins have equal width and include their upper edge.
int get_bin_index(double confidence) {
  constexpr double kBinCount = MetricCounts::kBinCount;
  return static_cast<int>(std::clamp(std::ceil(confidence * kBinCount), 1.0, kBinCount)) - 1;
}

}  // namespace

RankedClips::RankedClips(ClipSpan clips, int known_class_count)
    : known_class_count_(known_class_count) {
  std::map<int, int> dense_indices;  // by EvaluatedClip::video_index
  std::set<int> known_videos;
  std::set<int> unknown_videos;
  for (const EvaluatedClip& clip : clips) {
    validate_clip(clip, known_class_count);
    dense_indices[clip.video_index];
    (clip.is_known ? known_videos : unknown_videos).insert(clip.video_index);
  }
  for (auto& [video_index, dense_index] : dense_indices) dense_index = video_count_++;
  known_video_count_ = static_cast<int>(known_videos.size());
  unknown_video_count_ = static_cast<int>(unknown_videos.size());

  std::vector<EvaluatedClip> sorted_clips(clips.begin(), clips.end());
  std::ranges::stable_sort(sorted_clips, {}, &EvaluatedClip::score);
  for (size_t i = 0; i < sorted_clips.size(); ++i) {
    const EvaluatedClip& clip = sorted_clips[i];
    if (i == 0 || clip.score != sorted_clips[i - 1].score) ++tie_group_count_;
    const bool is_correct = clip.predicted_class == clip.label;
    rows_.push_back(
        {.video_index = dense_indices[clip.video_index],
         .tie_group_index = tie_group_count_ - 1,
         .target_class = std::min(clip.label, known_class_count),
         .predicted_class = clip.is_rejected ? known_class_count : clip.predicted_class,
         .bin_index = get_bin_index(clip.confidence),
         .is_correct = is_correct,
         .calibration_gap = clip.is_known ? (is_correct ? 1 : 0) - clip.confidence : 0});
  }
}

MetricCounts RankedClips::compute_counts(std::span<const int> video_weights) const {
  MetricCounts counts{
      .tie_groups = std::vector<ScoreTieGroup>(tie_group_count_),
      .class_counts = std::vector<MetricCounts::ClassCounts>(known_class_count_ + 1)};
  // Multiplications replace branches, which would be unpredictable.
  for (const RankedRow& row : rows_) {
    const int weight = video_weights[row.video_index];
    const int known_count = weight * static_cast<int>(row.target_class < known_class_count_);
    const int correct_count = weight * static_cast<int>(row.is_correct);
    const int match_count = weight * static_cast<int>(row.predicted_class == row.target_class);
    ScoreTieGroup& group = counts.tie_groups[row.tie_group_index];
    group.known_count += known_count;
    group.correct_count += correct_count;
    group.unknown_count += weight - known_count;
    counts.known_count += known_count;
    counts.correct_count += correct_count;
    counts.class_counts[row.target_class].support += weight;
    counts.class_counts[row.predicted_class].predicted_count += weight;
    counts.class_counts[row.predicted_class].true_positive_count += match_count;
    counts.calibration_gaps[row.bin_index] += weight * row.calibration_gap;
  }
  counts.unknown_count = counts.class_counts.back().support;
  return counts;
}

MetricCounts RankedClips::compute_counts() const {
  return compute_counts(std::vector<int>(video_count_, 1));
}

}  // namespace osgar::metrics
