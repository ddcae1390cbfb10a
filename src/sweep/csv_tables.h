#pragma once

#include "sweep/row_summary.h"

namespace osgar::sweep {

/// Returns table.csv. `summaries` holds the result of summarize_rows() for each base.
std::string format_table_csv(const SweepComparison& comparison,
                             std::span<const std::vector<RowSummary>> summaries);

std::string format_runs_csv(const SweepComparison& comparison);

}  // namespace osgar::sweep
