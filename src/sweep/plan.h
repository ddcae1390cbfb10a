#pragma once

#include "run/runtime.h"
#include "sweep/spec.h"
#include "sweep/tables.h"

namespace osgar::sweep {

struct PlannedRun {
  std::string directory_name;  // depends only on config and data, so sweeps share runs
  std::string title;           // for messages
  ConfigNode settings;         // with all defaults resolved
  run::RuntimeConfig runtime;
  std::string data_fingerprint = {};     // see run::OpenSetData::compute_fingerprint()
  std::string weights_fingerprint = {};  // of the initial weights, if they are loaded from a file
};

struct SweepPlan {
  std::string directory_name;    // of the tables; depends on the sweep and all its runs
  SweepComparison comparison;    // without results
  std::vector<PlannedRun> runs;  // deduplicated, in seed-major order
};

/// Returns the runs of `spec` with `override_texts` (key=value) applied, without writing any file.
/// The keys `seeds` and `splits` replace those of `spec`.
/// Throws UserError if the config, data or split of any row is invalid.
SweepPlan plan_sweep(SweepSpec spec, std::span<const std::string> override_texts);

}  // namespace osgar::sweep
