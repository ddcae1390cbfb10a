#pragma once

#include <functional>

#include "run/config.h"
#include "sweep/spec.h"

namespace osgar::sweep {

/// Holds the complete config of a sweep row: the base, merged with the row and then the overrides.
struct SweepCell {
  run::Config config;
  size_t base_index = 0;                        // into SweepSpec::bases
  size_t row_index = 0;                         // into SweepSpec::rows
  std::vector<std::string> ignored_keys = {};   // overrides that apply only to other rows
  std::vector<std::string> replaced_keys = {};  // row keys that the overrides changed
  std::vector<std::string> dropped_keys = {};   // base keys that the row's recipe replaced
  bool skips_calibration = false;               // the sweep set train.calibration_networks to 0
  ConfigNode standalone_settings = {};  // resolved, without the changes that the sweep makes
  // expand_cells() sets the following fields.
  std::vector<std::string> notes = {};          // on classes that the class splits treat specially
  std::string fingerprint = {};                 // of the data and of any initial weights
  const PaperDataset* paper_dataset = nullptr;  // set if the data and split are the paper's
};

/// Returns one cell per base and row, in base-major order, without reading data. Throws UserError,
/// naming the row, if it is invalid.
std::vector<SweepCell> configure_cells(const SweepSpec& spec, const ConfigNode& overrides);

/// Calls `callback`, and prefixes the message of its UserError with the row of `cell`.
void run_with_cell_context(const SweepSpec& spec, const SweepCell& cell,
                           const std::function<void()>& callback);

}  // namespace osgar::sweep
