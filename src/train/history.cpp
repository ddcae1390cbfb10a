#include "train/history.h"

#include <fmt/ranges.h>

#include <utility>

namespace osgar::train {
namespace {

MetricMap compute_means(MetricMap sums, int64_t clip_count) {
  for (auto& [name, value] : sums) value /= static_cast<double>(clip_count);
  return sums;
}

}  // namespace

void History::end_epoch(double learning_rate) {
  epochs.push_back(compute_means(std::exchange(metric_sums, {}), clip_count));
  clip_count = 0;
  epochs.back()["rate"] = learning_rate;
  epochs.back()["seconds"] = elapsed_seconds;
}

std::string History::format_metrics() const {
  MetricMap means = clip_count > 0 ? compute_means(metric_sums, clip_count) : epochs.back();
  means.erase(kHeldOutLossName);
  const auto held_out_accuracy = means.extract(kHeldOutAccuracyName);
  const std::string suffix =
      held_out_accuracy ? fmt::format(" (held-out {:.1f}%)", 100 * held_out_accuracy.mapped()) : "";
  std::vector<std::string> formatted_terms;
  for (const auto& [name, value] : means) {
    if (name == "loss" || name == "accuracy" || name == "rate" || name == "seconds") continue;
    formatted_terms.push_back(fmt::format("{} {:.3f}", name, value));
  }
  return fmt::format("loss {:.3f} ({})  accuracy {:.1f}%{}", means.at("loss"),
                     fmt::join(formatted_terms, ", "), 100 * means.at("accuracy"), suffix);
}

History concatenate_stages(History first_stage, const History& second_stage) {
  for (MetricMap& epoch_metrics : first_stage.epochs) epoch_metrics["stage"] = 1;
  for (MetricMap epoch_metrics : second_stage.epochs) {
    epoch_metrics["stage"] = 2;
    epoch_metrics["seconds"] += first_stage.elapsed_seconds;
    first_stage.epochs.push_back(std::move(epoch_metrics));
  }
  first_stage.elapsed_seconds += second_stage.elapsed_seconds;
  first_stage.is_complete = second_stage.is_complete;
  return first_stage;
}

}  // namespace osgar::train
