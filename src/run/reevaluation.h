#pragma once

#include "run/directory.h"
#include "run/score_comparison.h"
#include "run/unknown_data.h"

namespace osgar::run {

struct EvalRequest {
  std::filesystem::path run_directory;
  std::vector<std::string> overrides;      // key=value, for data, split, score and runtime keys
  std::filesystem::path output_directory;  // empty: a subdirectory of run_directory/eval
  /// The scores to compare. Empty selects all, except those that rerun an RGB network, and pairwise
  /// scores on more than kMaxPairwiseClipCount training clips.
  std::vector<std::string> score_names;
  bool export_outputs = false;
  std::vector<UnknownDataSource> unknown_data = {};
};

struct EvalResult {
  std::filesystem::path output_directory;
  report::EvaluationResults results;
  ScoreComparison comparison;
};

/// Returns the config of `run_directory` with the `key=value` `arguments` applied. Throws UserError
/// if one changes a setting that training fixed.
Config read_eval_config(const RunDirectory& run_directory, std::span<const std::string> arguments);

/// Evaluates the model of a run or, if it has none yet, its checkpoints. The files of the run are
/// not modified, so its training may be in progress.
EvalResult reevaluate_run(const EvalRequest& request);

}  // namespace osgar::run
