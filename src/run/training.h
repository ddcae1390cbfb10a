#pragma once

#include "report/results.h"
#include "run/dataset_cache.h"
#include "run/directory.h"
#include "run/score_comparison.h"

namespace osgar::run {

struct TrainRequest {
  std::string config_names;            // comma-separated YAML files or built-in names
  std::vector<std::string> overrides;  // key=value
  std::filesystem::path output_directory;
  /// A finished run that differs only in `score`, and supplies the networks. Empty: they are
  /// trained.
  std::filesystem::path sibling_directory = {};
};

struct TrainResult {
  RunDirectory directory;
  std::optional<report::EvaluationResults> results = {};  // unset if no evaluation was needed
};

/// Holds the results of a training that do not depend on the `score` section.
struct TrainedNetworks {
  std::filesystem::path directory;  // the run that stores these networks
  inference::Model model;
  TrainingOutputs training_outputs;
  inference::EnsembleOutputs test_outputs = {};  // empty until the model file is saved
  ScoreCache score_cache = {};
};

/// Holds the state that a run passes to the next run of the same process.
struct TrainingCache {
  DatasetCache datasets;
  std::optional<TrainedNetworks> networks;  // used if its directory is the request's sibling
};

/// Trains, calibrates and evaluates a model. Stages that an earlier call completed are skipped.
TrainResult run_training(const TrainRequest& request);
/// As above, with identical results, but reuses and updates `cache`.
TrainResult run_training(const TrainRequest& request, TrainingCache& cache);

}  // namespace osgar::run
