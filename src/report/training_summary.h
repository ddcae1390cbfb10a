#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace osgar::report {

/// Counts the clips of each known class and their predictions. Each vector is [C], or empty if
/// nothing was measured.
struct PredictionCounts {
  std::vector<int64_t> clip_counts = {};       // by label
  std::vector<int64_t> correct_counts = {};    // by label
  std::vector<int64_t> predicted_counts = {};  // by predicted class

  [[nodiscard]] int64_t get_clip_count() const;
  /// Returns the accuracy over all clips, or nullopt if there are none.
  [[nodiscard]] std::optional<double> compute_accuracy() const;
  /// Returns the accuracy on the clips of `label`, or nullopt if there are none.
  [[nodiscard]] std::optional<double> compute_accuracy(size_t label) const;
};

/// Describes how well a model fits its training videos. It is independent of the evaluated clips.
struct TrainingSummary {
  PredictionCounts fitted = {};    // the least accurate network, on the clips that it trained on
  double cross_entropy = 0;        // the largest mean of any network, on those clips
  PredictionCounts held_out = {};  // each clip predicted by a network that held out its video
};

}  // namespace osgar::report
