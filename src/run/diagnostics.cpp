#include "run/diagnostics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace osgar::run {
namespace {

using report::EvaluationResults;
using report::format_percent;
using report::PredictionCounts;

constexpr double kMinTrainingAccuracy = 0.7;
constexpr double kMinErrorReduction = 0.2;  // relative to always predicting the majority class
constexpr double kMinClassAccuracy = 0.25;
constexpr double kMaxLossRatio = 2;  // relative to the cross-entropy of a uniform prediction
constexpr double kMinRelativeScoreRange = 1e-6;
constexpr int64_t kMinDiagnosedClipCount = 10;
constexpr size_t kMaxListedClassCount = 5;

PredictionCounts count_predictions(std::span<const LabeledPrediction> predictions,
                                   int class_count) {
  const std::vector<int64_t> zeros(class_count);
  PredictionCounts counts{zeros, zeros, zeros};
  for (const LabeledPrediction& prediction : predictions) {
    ++counts.clip_counts[prediction.label];
    counts.correct_counts[prediction.label] += prediction.predicted_class == prediction.label;
    ++counts.predicted_counts[prediction.predicted_class];
  }
  return counts;
}

double compute_majority_rate(const PredictionCounts& counts) {
  return metrics::divide_counts(std::ranges::max(counts.clip_counts), counts.get_clip_count());
}

bool is_near_majority_rate(double accuracy, const PredictionCounts& counts) {
  return 1 - accuracy > (1 - kMinErrorReduction) * (1 - compute_majority_rate(counts));
}

/// Returns the only predicted class, if the clips have several labels.
std::optional<size_t> find_only_prediction(const PredictionCounts& counts) {
  const int64_t clip_count = counts.get_clip_count();
  if (clip_count < kMinDiagnosedClipCount || compute_majority_rate(counts) == 1) return {};
  const auto match = std::ranges::find(counts.predicted_counts, clip_count);
  if (match == counts.predicted_counts.end()) return std::nullopt;
  return match - counts.predicted_counts.begin();
}

std::optional<Warning> check_predicted_classes(const EvaluationResults& results) {
  std::vector<LabeledPrediction> predictions;
  for (const metrics::EvaluatedClip& clip : results.clips) {
    if (clip.is_known) predictions.push_back({clip.label, clip.predicted_class});
  }
  const auto training_class = find_only_prediction(results.training.fitted);
  const auto evaluated_class =
      find_only_prediction(count_predictions(predictions, results.known_class_count));
  const std::optional<size_t> label = training_class ? training_class : evaluated_class;
  if (!label) return std::nullopt;
  return Warning{
      "collapsed_predictions",
      fmt::format("The model has collapsed: it predicts \"{}\" for every known {} clip. {}",
                  results.class_names[*label],
                  training_class ? "training" : results.flags.get_subset_name(),
                  training_class ? "Lower train.learning_rate, or train longer."
                                 : "Check that those clips resemble the training clips.")};
}

std::optional<Warning> check_score_range(const EvaluationResults& results) {
  if (std::ssize(results.clips) < kMinDiagnosedClipCount) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(results.clips, {}, &metrics::EvaluatedClip::score);
  if (high.score - low.score > kMinRelativeScoreRange * std::abs(high.score)) return std::nullopt;
  return Warning{"collapsed_scores",
                 fmt::format("The model has collapsed: every clip has the score {:.6g}, so it "
                             "cannot detect unknown classes. Lower train.learning_rate.",
                             high.score)};
}

std::optional<Warning> check_training_loss(const EvaluationResults& results) {
  const double uniform_loss = std::log(results.known_class_count);
  if (results.training.cross_entropy <= kMaxLossRatio * uniform_loss) return std::nullopt;
  return Warning{"diverged_loss",
                 fmt::format("Training diverged: the cross-entropy on the training clips is "
                             "{:.4g}, against {:.2f} by chance. Lower train.learning_rate.",
                             results.training.cross_entropy, uniform_loss)};
}

std::optional<Warning> check_training_accuracy(const EvaluationResults& results) {
  const PredictionCounts& counts = results.training.fitted;
  const double accuracy = counts.compute_accuracy().value_or(1);
  if (accuracy == 1) return std::nullopt;
  if (accuracy >= kMinTrainingAccuracy && !is_near_majority_rate(accuracy, counts)) return {};
  return Warning{
      "underfitting",
      fmt::format("The model underfits: its training accuracy is {}%, and the majority "
                  "class has {}% of the clips. Raise train.epochs, or change "
                  "train.learning_rate or train.warmup.",
                  format_percent(accuracy), format_percent(compute_majority_rate(counts)))};
}

std::optional<Warning> check_held_out_accuracy(const EvaluationResults& results) {
  const PredictionCounts& counts = results.training.held_out;
  if (counts.get_clip_count() < kMinDiagnosedClipCount) return std::nullopt;
  const double accuracy = counts.compute_accuracy().value_or(1);
  if (!is_near_majority_rate(accuracy, counts)) return std::nullopt;
  return Warning{
      "low_held_out_accuracy",
      fmt::format("The accuracy on held-out videos is {}%, and the majority class has "
                  "{}% of their clips, so the model does not generalize to new videos.",
                  format_percent(accuracy), format_percent(compute_majority_rate(counts)))};
}

std::optional<Warning> check_class_accuracy(const EvaluationResults& results) {
  const PredictionCounts& counts = results.training.held_out;
  std::vector<std::string> descriptions;
  for (size_t label = 0; label < counts.clip_counts.size(); ++label) {
    const double accuracy = counts.compute_accuracy(label).value_or(1);
    if (counts.clip_counts[label] < kMinDiagnosedClipCount) continue;
    if (accuracy >= kMinClassAccuracy) continue;
    descriptions.push_back(
        fmt::format("\"{}\" ({}%)", results.class_names[label], format_percent(accuracy)));
  }
  if (descriptions.empty()) return std::nullopt;
  if (const size_t count = descriptions.size(); count > kMaxListedClassCount) {
    descriptions.resize(kMaxListedClassCount);
    descriptions.push_back(fmt::format("and {} more", count - kMaxListedClassCount));
  }
  return Warning{"low_class_accuracy",
                 fmt::format("The accuracy on held-out videos is very low for {}. Add videos of "
                             "such a class, or change the features.",
                             fmt::join(descriptions, ", "))};
}

std::optional<Warning> check_calibration(const EvaluationResults& results) {
  if (results.calibration.is_insufficient) return report::make_insufficient_calibration_warning();
  if (results.calibration.clip_count > 0) return std::nullopt;
  return Warning{"threshold_on_training_clips",
                 "The threshold was fitted on training clips, so it may accept far fewer new "
                 "known clips than score.accept."};
}

}  // namespace

report::TrainingSummary summarize_training(const TrainingPredictions& predictions,
                                           int class_count) {
  report::TrainingSummary summary{.held_out = count_predictions(predictions.held_out, class_count)};
  for (const std::vector<LabeledPrediction>& network_predictions : predictions.fitted) {
    PredictionCounts counts = count_predictions(network_predictions, class_count);
    const std::optional<double> lowest_accuracy = summary.fitted.compute_accuracy();
    if (!lowest_accuracy || counts.compute_accuracy() < lowest_accuracy) {
      summary.fitted = std::move(counts);
    }
    double mean_loss = 0;
    for (const LabeledPrediction& prediction : network_predictions) {
      mean_loss += prediction.cross_entropy / static_cast<double>(network_predictions.size());
    }
    summary.cross_entropy = std::max(summary.cross_entropy, mean_loss);
  }
  return summary;
}

std::vector<Warning> diagnose_results(const EvaluationResults& results) {
  // A failure in this list implies the later ones, so only the first is reported.
  std::optional<Warning> accuracy_warning = check_training_accuracy(results);
  if (!accuracy_warning) accuracy_warning = check_held_out_accuracy(results);
  if (!accuracy_warning) accuracy_warning = check_class_accuracy(results);
  std::vector<Warning> warnings;
  for (const std::optional<Warning>& warning :
       {check_predicted_classes(results), check_score_range(results), check_training_loss(results),
        accuracy_warning, check_calibration(results)}) {
    if (warning) warnings.push_back(*warning);
  }
  return warnings;
}

}  // namespace osgar::run
