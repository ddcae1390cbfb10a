#pragma once

#include "metrics/jackknife.h"

namespace osgar::sweep {

/// One row of a scores.csv. A missing column leaves its field at the default.
struct ClipScore {
  std::string clip_id;
  std::string video_name = {};
  std::string label = {};
  bool is_known = true;
  std::string predicted_class = {};
  double confidence = 0;
  double score = 0;
  bool is_rejected = false;
};

/// Holds a run's clips as the metrics take them. Classes and videos are indexed in order of first
/// appearance, which no metric depends on.
struct IndexedClips {
  std::vector<metrics::EvaluatedClip> clips = {};
  std::vector<std::string> video_names = {};  // indexed by EvaluatedClip::video_index
  int known_class_count = 0;  // of the classes that are predicted or label a known clip

  [[nodiscard]] metrics::RunClips get_view() const {
    return {clips, video_names, known_class_count};
  }
};

IndexedClips index_clips(std::span<const ClipScore> rows);

}  // namespace osgar::sweep
