#pragma once

#include <map>

#include "report/score_table.h"
#include "run/calibration.h"

namespace osgar::run {

/// The values of a score with default settings, which do not depend on the acceptance rate.
struct ScoreValues {
  std::vector<double> calibration_scores;  // see calibrate_model()
  std::vector<double> test_scores = {};
};
using ScoreCache = std::map<std::string, ScoreValues>;  // by score name

struct ScoreComparison {
  bool keep_training_scores = false;
  bool skip_pairwise_scores = true;  // applies only to a large training set
  std::vector<report::ScoreRow> rows = {};
  torch_utils::StateDict training_scores = {};  // [B] by score name, if keep_training_scores
  std::string skipped_notes = {};               // one line per skipped score, with the reason
  ScoreCache* cache = nullptr;  // if set, its entries are not fitted again, and fits are added

  void add_model_score(const report::EvaluationResults& results);

  /// Adds a row for each of `score_types` except the model's score, fitted on `subset` with default
  /// settings. Only a score with requires_forward_pass runs the network again.
  void add_other_scores(std::span<const openset::ScoreType> score_types, inference::Model model,
                        const TrainingOutputs& training_outputs,
                        const inference::EnsembleOutputs& test_outputs, const Subset& subset);

  /// Calibrates `model` on the training `subset`. `score_name` is the key in training_scores.
  /// Returns the result of calibrate_model().
  at::Tensor fit_score(const std::string& score_name, inference::Model& model,
                       const TrainingOutputs& outputs, const Subset& subset);
};

}  // namespace osgar::run
