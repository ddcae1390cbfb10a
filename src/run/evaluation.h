#pragma once

#include "inference/ensemble.h"
#include "report/results.h"
#include "run/data.h"
#include "run/diagnostics.h"

namespace osgar::run {

/// Runs every member of `model` on `subset`. Throws UserError if an output is not finite.
inference::EnsembleOutputs infer_subset(const inference::Model& model, const Subset& subset);

/// Converts `scores` ([B]) to a vector. Throws UserError if an element is not finite.
std::vector<double> to_finite_scores(const at::Tensor& scores);

/// Returns the metrics of the test `outputs`, with the warnings about `data` and then the model.
report::EvaluationResults evaluate_model(const inference::Model& model,
                                         const inference::EnsembleOutputs& outputs,
                                         const OpenSetData& data, const Config& config,
                                         const report::TrainingSummary& training);

/// Writes scores.csv, results.txt and metrics.json into `directory`.
void write_results(const std::filesystem::path& directory,
                   const report::EvaluationResults& results);

}  // namespace osgar::run
