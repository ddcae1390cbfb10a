#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace osgar::metrics {

struct EvaluatedClip {
  int video_index = 0;      // clips of one video are resampled together
  int label = 0;            // known classes are 0..C-1, and unknown ones follow
  bool is_known = true;     // label < C
  int predicted_class = 0;  // 0..C-1, whether or not the clip is rejected
  double confidence = 0;    // the probability of `predicted_class`
  double score = 0;         // OOD score: higher means more likely unknown
  bool is_rejected = false;
};
using ClipSpan = std::span<const EvaluatedClip>;

inline double divide_counts(int64_t numerator, int64_t denominator) {
  return static_cast<double>(numerator) / static_cast<double>(denominator);
}

/// Counts the clips that have the same OOD score.
struct ScoreTieGroup {
  int32_t known_count = 0;
  int32_t correct_count = 0;  // known and classified correctly
  int32_t unknown_count = 0;
};

/// Holds the sufficient statistics of all metrics for a set of clips.
struct MetricCounts {
  static constexpr int kBinCount = 15;

  /// Counts the clips of one of the C + 1 output classes: a known class, or "unknown".
  struct ClassCounts {
    int64_t support = 0;
    int64_t predicted_count = 0;
    int64_t true_positive_count = 0;
  };

  int64_t known_count = 0;
  int64_t correct_count = 0;
  int64_t unknown_count = 0;
  std::vector<ScoreTieGroup> tie_groups;             // in ascending order of score
  std::vector<ClassCounts> class_counts;             // [C + 1]
  std::array<double, kBinCount> calibration_gaps{};  // per bin: sum(correct - confidence)
};

/// Sorts clips by score once, so that each bootstrap resample is counted in one pass.
class RankedClips {
 public:
  /// Throws std::invalid_argument for a NaN, or a label or prediction out of range.
  RankedClips(ClipSpan clips, int known_class_count);

  [[nodiscard]] int get_video_count() const { return video_count_; }
  [[nodiscard]] int get_known_video_count() const { return known_video_count_; }
  [[nodiscard]] int get_unknown_video_count() const { return unknown_video_count_; }

  /// Counts each clip video_weights[v] times; v is the rank of its video_index among the videos.
  [[nodiscard]] MetricCounts compute_counts(std::span<const int> video_weights) const;
  /// Counts each clip once.
  [[nodiscard]] MetricCounts compute_counts() const;

 private:
  struct RankedRow {
    int video_index;  // 0..video_count_ - 1
    int tie_group_index;
    int target_class;  // 0..C, where C is "unknown"
    int predicted_class;
    int bin_index;
    bool is_correct;
    double calibration_gap;
  };

  std::vector<RankedRow> rows_;  // in ascending order of score
  int known_class_count_;
  int tie_group_count_ = 0;
  int video_count_ = 0;
  int known_video_count_ = 0;    // videos with at least one known clip
  int unknown_video_count_ = 0;  // videos with at least one unknown clip
};

}  // namespace osgar::metrics
