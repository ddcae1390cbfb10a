#pragma once

#include "sweep/cells.h"

namespace osgar::sweep {

/// Returns a copy of each of `row_cells` per class split and pseudo-unknown class of `spec`, in
/// row order, with its fingerprint and paper dataset. Reads each distinct dataset once. Throws
/// UserError if a cell cannot train on its data.
std::vector<SweepCell> expand_cells(const SweepSpec& spec, std::span<const SweepCell> row_cells);

}  // namespace osgar::sweep
