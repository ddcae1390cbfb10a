#pragma once

#include <cstdint>

namespace osgar::metrics {

/// Describes the calibration set: the known clips that the threshold was fitted on, each scored by
/// a network that did not train on it. If empty, the training clips were used, as in the paper.
struct CalibrationInfo {
  int64_t clip_count = 0;
  int64_t video_count = 0;
  /// True if the set cannot estimate the `score.accept` quantile: it is too small or lacks a class,
  /// or a network has no held-out clip or trained on one of its held-out videos.
  bool is_insufficient = false;
};

}  // namespace osgar::metrics
