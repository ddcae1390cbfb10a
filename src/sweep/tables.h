#pragma once

#include "sweep/comparison.h"

namespace osgar::sweep {

/// Holds the tables of a sweep, which docs/sweeps.md describes.
struct SweepTables {
  std::vector<report::Table> tables;  // the means, any differences, and any results by class split
  std::string latex;                  // the same tables, with readable row names
  std::string table_csv;              // one line per base and row, with every metric as a fraction
  std::string runs_csv;               // one line per run of each row
};

SweepTables make_sweep_tables(const SweepComparison& comparison);

}  // namespace osgar::sweep
