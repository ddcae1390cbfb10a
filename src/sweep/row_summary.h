#pragma once

#include "sweep/comparison.h"

namespace osgar::sweep {

struct MetricCell {
  std::optional<metrics::MeanStddev> statistics = {};
  std::optional<MetricDifference> difference = {};
  bool is_best = false;
};

/// Holds what every table format shows of one row.
struct RowSummary {
  const SweepRowResult* row;
  std::vector<MetricCell> cells = {};  // one per metric
  std::vector<std::string> notes = {};
};

/// Summarizes the `rows` of one base. The differences are from rows[reference_index].
std::vector<RowSummary> summarize_rows(std::span<const SweepRowResult> rows,
                                       std::span<const metrics::Metric* const> table_metrics,
                                       std::optional<size_t> reference_index = {});

struct Caveat {
  bool (*applies_to)(const StoredRun& run);
  std::string_view column_name;
  std::string_view note;  // empty if the run has a warning instead

  [[nodiscard]] bool applies_to_any_run(const SweepRowResult& row) const;
};
std::span<const Caveat> get_caveats();

/// Returns whether `metric` aims at score.accept, so that neither direction is better.
bool has_target_value(const metrics::Metric& metric);

/// These return "finished", "unfinished" or "failed".
std::string_view get_status(const SweepRunResult& run);
std::string_view get_status(const SweepRowResult& row);

std::optional<double> find_published_value(const SweepRowResult& row,
                                           const metrics::Metric& metric);

}  // namespace osgar::sweep
