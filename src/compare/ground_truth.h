#pragma once

#include "compare/compared_run.h"

namespace osgar::compare {

/// Gives `runs`, which have the same clips and class split, the same videos, labels and class
/// spellings, and updates their missing_columns. Throws UserError if they contradict each other.
void unify_ground_truth(std::vector<ComparedRun*> runs);

}  // namespace osgar::compare
