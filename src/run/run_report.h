#pragma once

#include "run/directory.h"
#include "run/score_comparison.h"

namespace osgar::run {

void write_run_report(const std::filesystem::path& output_directory,
                      const RunDirectory& run_directory, const Config& config,
                      const OpenSetData& data, const report::EvaluationResults& results,
                      const ScoreComparison& comparison);

}  // namespace osgar::run
