#pragma once

#include "report/score_table.h"
#include "run/unknown_data.h"

namespace osgar::run {

/// Returns the metrics of the known clips of `results` against the clips of `dataset`.
/// dataset_rows: the scores of the clips of `dataset`, which must include the model's score
/// test_rows:    the scores of `results.clips`, and the thresholds
report::UnknownDatasetResults measure_unknown_dataset(
    const UnknownDataset& dataset, std::span<const report::ScoreRow> dataset_rows,
    const report::EvaluationResults& results, std::span<const report::ScoreRow> test_rows);

}  // namespace osgar::run
