#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace osgar::train {

using MetricMap = std::map<std::string, double>;

// Only the validated epochs have these metrics.
constexpr const char* kHeldOutLossName = "held_out_loss";
constexpr const char* kHeldOutAccuracyName = "held_out_accuracy";

struct History {
  int64_t step_count = 0;         // the number of completed steps
  double elapsed_seconds = 0;     // the training time, including that before resuming
  std::vector<MetricMap> epochs;  // per completed epoch: the metric means, "rate" and "seconds"
  MetricMap metric_sums;          // the sums over the clips of the current epoch
  int64_t clip_count = 0;         // the number of clips in `metric_sums`
  bool is_complete = false;       // true after the last step; not stored
  bool is_calibration = false;    // true for a calibration network; not stored

  void end_epoch(double learning_rate);

  /// Formats the current or else the last epoch: "loss 0.412 (class 0.310)  accuracy 91.4%".
  [[nodiscard]] std::string format_metrics() const;
};

/// Returns the epochs of both stages as one history, each with a "stage" of 1 or 2.
History concatenate_stages(History first_stage, const History& second_stage);

}  // namespace osgar::train
