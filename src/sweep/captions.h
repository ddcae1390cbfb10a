#pragma once

#include "sweep/cells.h"

// These functions describe a sweep in its tables. `cells` is the result of expand_cells().

namespace osgar::sweep {

std::string format_caption(const SweepSpec& spec, std::span<const SweepCell> cells);

/// Returns a distinct title for each base.
std::vector<std::string> make_base_titles(const SweepSpec& spec, std::span<const SweepCell> cells);

/// Returns the notes on what a mean covers, on omitted published values, and on the bases.
std::vector<std::string> make_protocol_notes(const SweepSpec& spec,
                                             std::span<const SweepCell> cells);

/// Returns the names of the sweep and its bases, for report::Table::label.
std::string make_table_label(const SweepSpec& spec);

/// Returns "key=value" for each of `overrides`, separated by commas.
std::string format_overrides(const ConfigNode& overrides);

}  // namespace osgar::sweep
