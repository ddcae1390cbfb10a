#include "sweep/row_summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "sweep/warning_notes.h"

namespace osgar::sweep {
namespace {

constexpr Caveat kCaveats[] = {
    {[](const StoredRun& run) { return run.flags.is_synthetic; }, "simulated",
     "Synthetic data: the metrics do not transfer to real video."},
    {[](const StoredRun& run) { return run.flags.uses_validation_set; }, "on_validation",
     "Evaluated on validation videos, not test clips."},
    {[](const StoredRun& run) { return run.flags.is_adapted; }, "adapted",
     "Published as an RGB model, and here adapted to keypoints."},
    {[](const StoredRun& run) { return run.flags.uses_action_labels; }, "action_labels",
     "Also trained on person-action labels."},
    {[](const StoredRun& run) { return run.is_poorly_calibrated; }, "poorly_calibrated", ""}};

/// Marks the best mean in `metric_index` within each group of at least two rows with the same
/// clips. Means are compared at the displayed precision, so rows that appear tied are all marked.
void mark_best_cells(const metrics::Metric& metric, size_t metric_index,
                     std::span<RowSummary> summaries) {
  if (has_target_value(metric)) return;
  const double sign = metric.higher_is_better ? 1 : -1;
  std::map<uint64_t, std::vector<std::pair<double, MetricCell*>>> cells_by_hash;
  for (RowSummary& summary : summaries) {
    MetricCell& cell = summary.cells[metric_index];
    if (!cell.statistics) continue;
    const double rank_key = sign * std::round(1000 * cell.statistics->mean);
    cells_by_hash[summary.row->compute_clip_hash()].emplace_back(rank_key, &cell);
  }
  for (const auto& [clip_hash, group] : cells_by_hash) {
    const double best_key = std::ranges::max(group).first;
    for (const auto& [key, cell] : group) cell->is_best = group.size() > 1 && key == best_key;
  }
}

std::vector<std::string> collect_row_notes(const SweepRowResult& row,
                                           std::span<const std::string> warning_notes) {
  std::vector<std::string> notes = row.footnotes;
  for (const Caveat& caveat : kCaveats) {
    if (!caveat.note.empty() && caveat.applies_to_any_run(row)) notes.emplace_back(caveat.note);
  }
  notes.insert(notes.end(), warning_notes.begin(), warning_notes.end());
  std::map<std::string, std::set<int64_t>> seeds_by_status;
  for (const SweepRunResult& run : row.runs) {
    const std::string status = run.error.empty() ? "has not finished." : "failed: " + run.error;
    if (!run.result) seeds_by_status[status].insert(run.seed);
  }
  for (const auto& [status, seeds] : seeds_by_status) {
    notes.push_back(fmt::format("Seed {} {}", fmt::join(seeds, ", "), status));
  }
  return notes;
}

}  // namespace

std::vector<RowSummary> summarize_rows(std::span<const SweepRowResult> rows,
                                       std::span<const metrics::Metric* const> table_metrics,
                                       std::optional<size_t> reference_index) {
  const auto warning_notes = make_warning_notes(rows);
  std::vector<RowSummary> summaries;
  for (size_t i = 0; i < rows.size(); ++i) {
    summaries.push_back({.row = &rows[i], .notes = collect_row_notes(rows[i], warning_notes[i])});
    for (const metrics::Metric* metric : table_metrics) {
      MetricCell& cell = summaries.back().cells.emplace_back();
      cell.statistics = rows[i].summarize_seeds(*metric);
      if (!reference_index || i == *reference_index) continue;
      cell.difference = compute_difference(*metric, rows[i], rows[*reference_index]);
    }
  }
  for (size_t i = 0; i < table_metrics.size(); ++i)
    mark_best_cells(*table_metrics[i], i, summaries);
  return summaries;
}

bool Caveat::applies_to_any_run(const SweepRowResult& row) const {
  return std::ranges::any_of(row.get_finished_runs(),
                             [&](const StoredRun* run) { return applies_to(*run); });
}

std::span<const Caveat> get_caveats() { return kCaveats; }

bool has_target_value(const metrics::Metric& metric) { return metric.name == "known_accepted"; }

std::string_view get_status(const SweepRunResult& run) {
  if (run.result) return "finished";
  return run.error.empty() ? "unfinished" : "failed";
}

std::string_view get_status(const SweepRowResult& row) {
  if (!std::ranges::all_of(row.runs, &std::string::empty, &SweepRunResult::error)) return "failed";
  return row.get_finished_runs().size() == row.runs.size() ? "finished" : "unfinished";
}

std::optional<double> find_published_value(const SweepRowResult& row,
                                           const metrics::Metric& metric) {
  const auto entry = row.published_values.find(metric.name);
  return entry != row.published_values.end() ? std::optional(entry->second) : std::nullopt;
}

}  // namespace osgar::sweep
