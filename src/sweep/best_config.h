#pragma once

#include "sweep/comparison.h"

// A sweep with pseudo-unknown classes writes best.yaml or, if it has several bases, best-1.yaml and
// so on. For any other sweep, these functions do nothing.

namespace osgar::sweep {

/// Throws UserError if one of these files exists in `directory`, and is not from a sweep.
void check_best_config_paths(const SweepComparison& comparison,
                             const std::filesystem::path& directory);

/// Writes the config of each base's best row by the first rankable metric. Rows with a failed run
/// are skipped. It only logs a warning if a run is still to be trained, or no row has a value.
void write_best_configs(const SweepComparison& comparison,
                        const std::vector<std::filesystem::path>& directories);

}  // namespace osgar::sweep
