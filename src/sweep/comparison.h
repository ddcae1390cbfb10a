#pragma once

#include <map>

#include "sweep/stored_run.h"

namespace osgar::sweep {

struct SweepRunResult {
  int64_t seed = 0;
  std::string directory_name = {};
  std::string pseudo_unknown_class = {};          // the known class treated as unknown, or empty
  std::optional<StoredRun> result = {};           // set if the run finished
  std::string error = {};                         // set if the run failed
  std::vector<std::string> unknown_classes = {};  // split.unknown
};

/// Holds the runs of one config over all seeds: a row of the table.
struct SweepRowResult {
  std::string name;
  std::vector<SweepRunResult> runs = {};
  std::vector<std::string> footnotes = {};
  std::map<std::string_view, double> published_values = {};  // in percent, by metric name
  std::string title = {};                                    // a more readable name, or empty
  bool skips_calibration = false;     // the sweep set train.calibration_networks to 0
  std::string test_config_yaml = {};  // set for pseudo-unknown classes: the config for test clips

  [[nodiscard]] const std::string& get_title() const { return title.empty() ? name : title; }
  /// Returns the distinct values of SweepRunResult::unknown_classes, in order.
  [[nodiscard]] std::vector<std::vector<std::string>> list_class_splits() const;
  [[nodiscard]] size_t get_seed_count() const;
  /// Returns the runs of each seed whose runs have all finished.
  [[nodiscard]] std::vector<std::vector<const StoredRun*>> group_finished_runs_by_seed() const;
  /// Returns the same runs by class split. Every seed lists its splits in the same order.
  [[nodiscard]] std::vector<metrics::SplitRuns> group_finished_runs_by_split() const;
  [[nodiscard]] std::vector<const StoredRun*> get_finished_runs() const;
  /// Returns a hash of the evaluated clips and labels, or 0 if no seed has finished or the seeds
  /// differ in them.
  [[nodiscard]] uint64_t compute_clip_hash() const;
  /// Returns the statistics of the per-seed means of `metric`, or nullopt if there are none.
  [[nodiscard]] std::optional<metrics::MeanStddev> summarize_seeds(
      const metrics::Metric& metric) const;
  /// Returns the 95% interval of the mean of `metric`, over videos and seeds.
  [[nodiscard]] std::optional<metrics::ConfidenceInterval> estimate_interval(
      const metrics::Metric& metric) const;
  [[nodiscard]] bool has_same_clips(const SweepRowResult& other_row) const;
};

struct SweepComparison {
  std::string caption;
  std::vector<const metrics::Metric*> metrics;  // the table's columns
  std::vector<SweepRowResult> rows = {};        // in base-major order
  std::optional<size_t> reference_index = {};   // the baseline row for differences, within a base
  std::vector<std::string> notes = {};
  std::vector<std::string> base_titles = {""};
  std::string label = {};      // see report::Table::label
  std::string overrides = {};  // from the command line
  bool has_class_splits = false;
  bool uses_pseudo_unknowns = false;

  [[nodiscard]] std::span<const SweepRowResult> get_base_rows(size_t base_index) const {
    const size_t row_count = rows.size() / base_titles.size();
    return std::span(rows).subspan(base_index * row_count, row_count);
  }
};

/// Returns 1 - sqrt(2 K / (2 K + U)) for the K known and U evaluated unknown classes of `run`.
double compute_openness(const StoredRun& run);

struct MetricDifference {
  double value = 0;                                     // between the means
  std::optional<metrics::ConfidenceInterval> interval;  // paired, over videos and seeds
  bool is_conclusive = false;                           // see metrics::is_conclusive()
  std::optional<double> p_value = {};                   // two-sided; set if `interval` is
};

/// Returns `row` minus `reference_row`, or nullopt if their clips differ or `metric` is undefined.
std::optional<MetricDifference> compute_difference(const metrics::Metric& metric,
                                                   const SweepRowResult& row,
                                                   const SweepRowResult& reference_row);

}  // namespace osgar::sweep
