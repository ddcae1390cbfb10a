#pragma once

#include "compare/compared_run.h"

namespace osgar::compare {

/// Holds the runs of both sides that have the same clips, of which the same are unknown.
struct PairedSplit {
  std::vector<ComparedRun> runs;
  std::vector<ComparedRun> baseline_runs;
};

/// Groups the runs by class split, and fills each score file's missing columns known, video and
/// label from the runs with the same clips. Throws UserError if a run has no counterpart on the
/// other side, or if the runs of a split contradict each other.
std::vector<PairedSplit> pair_runs(std::vector<ComparedRun> runs,
                                   std::vector<ComparedRun> baseline_runs);

}  // namespace osgar::compare
