#pragma once

#include "report/results.h"

// Detects results that should not be trusted. docs/files.md lists the warnings and their limits.

namespace osgar::run {

/// One network's prediction for a clip of a known class.
struct LabeledPrediction {
  int label = 0;
  int predicted_class = 0;
  double cross_entropy = 0;  // the negative log probability of `label`
};

struct TrainingPredictions {
  std::vector<std::vector<LabeledPrediction>> fitted;  // per network: the clips that it trained on
  std::vector<LabeledPrediction> held_out;  // each by a network that held out the clip's video
};

report::TrainingSummary summarize_training(const TrainingPredictions& predictions, int class_count);

/// Returns the warnings about the model and the threshold of `results`.
std::vector<Warning> diagnose_results(const report::EvaluationResults& results);

}  // namespace osgar::run
