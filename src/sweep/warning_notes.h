#pragma once

#include "sweep/comparison.h"

namespace osgar::sweep {

/// Returns the footnotes of each row that report the warnings and the data notes of its runs. Rows
/// share footnotes, and a warning code adds at most two to a table, whatever the number of runs.
std::vector<std::vector<std::string>> make_warning_notes(std::span<const SweepRowResult> rows);

/// Returns the distinct warning codes of `runs`, sorted and separated by spaces.
std::string format_warning_codes(std::span<const SweepRunResult> runs);

/// Removes the warnings on the threshold from `run`, for a row whose metrics do not use it.
void remove_threshold_warnings(StoredRun& run);

}  // namespace osgar::sweep
