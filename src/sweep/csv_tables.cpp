#include "sweep/csv_tables.h"

#include <fmt/ranges.h>

#include "io/csv.h"
#include "sweep/warning_notes.h"

namespace osgar::sweep {
namespace {

using metrics::Metric;

void write_metric_titles(io::CsvWriter& csv, const SweepComparison& comparison,
                         std::initializer_list<std::string_view> suffixes) {
  for (const Metric* metric : comparison.metrics) {
    for (const std::string_view suffix : suffixes)
      csv << fmt::format("{}_{}", metric->name, suffix);
  }
}

void write_interval(io::CsvWriter& csv, std::optional<metrics::ConfidenceInterval> interval) {
  interval ? csv << interval->low << interval->high : csv << "" << "";
}

void write_difference(io::CsvWriter& csv, const Metric& metric,
                      const std::optional<MetricDifference>& difference) {
  if (!difference) {
    csv << "" << "" << "" << "";
    return;
  }
  write_interval(csv << difference->value, difference->interval);
  const bool is_positive = difference->value > 0;
  const char* direction = is_positive == metric.higher_is_better ? "better" : "worse";
  if (has_target_value(metric)) direction = is_positive ? "higher" : "lower";
  csv << (difference->is_conclusive ? direction : "inconclusive");
}

void write_table_header(io::CsvWriter& csv, const SweepComparison& comparison) {
  csv << "name" << "status" << "seeds";
  for (const Metric& metric : metrics::get_all_metrics()) {
    csv << metric.name << fmt::format("{}_std", metric.name);
  }
  write_metric_titles(csv, comparison,
                      {"paper", "difference", "difference_low", "difference_high", "verdict"});
  for (const Caveat& caveat : get_caveats()) csv << caveat.column_name;
  csv << "notes" << "warnings";
  write_metric_titles(csv, comparison, {"low", "high", "p_value"});
  (csv << "dataset" << "splits" << "calibration_skipped" << "overrides").end_row();
}

void write_table_row(io::CsvWriter& csv, const SweepComparison& comparison, size_t base_index,
                     const RowSummary& summary) {
  const SweepRowResult& row = *summary.row;
  csv << row.name << get_status(row) << row.group_finished_runs_by_seed().size();
  for (const Metric& metric : metrics::get_all_metrics()) {
    const std::optional<metrics::MeanStddev> statistics = row.summarize_seeds(metric);
    statistics ? csv << statistics->mean << statistics->stddev : csv << "" << "";
  }
  for (size_t i = 0; const Metric* metric : comparison.metrics) {
    const std::optional<double> published_value = find_published_value(row, *metric);
    csv << (published_value ? fmt::format("{:.6g}", *published_value / 100) : "");
    write_difference(csv, *metric, summary.cells[i++].difference);
  }
  const bool has_runs = !row.get_finished_runs().empty();
  for (const Caveat& caveat : get_caveats())
    has_runs ? csv << caveat.applies_to_any_run(row) : csv << "";
  csv << fmt::to_string(fmt::join(summary.notes, " ")) << format_warning_codes(row.runs);
  for (size_t i = 0; const Metric* metric : comparison.metrics) {
    write_interval(csv, row.estimate_interval(*metric));
    const std::optional<MetricDifference>& difference = summary.cells[i++].difference;
    csv << (difference ? difference->p_value : std::nullopt);
  }
  csv << comparison.base_titles[base_index] << row.list_class_splits().size();
  (csv << row.skips_calibration << comparison.overrides).end_row();
}

void write_run(io::CsvWriter& csv, const std::string& base_title, const SweepRowResult& row,
               const SweepRunResult& run) {
  const std::optional<StoredRun>& result = run.result;
  csv << row.name << run.seed << get_status(run) << run.directory_name;
  for (const Metric& metric : metrics::get_all_metrics()) {
    csv << (result ? metric.compute_value(result->clips, result->known_class_count) : std::nullopt);
  }
  csv << run.error << run.pseudo_unknown_class << format_warning_codes({&run, 1});
  csv << base_title << fmt::to_string(fmt::join(run.unknown_classes, ","));
  csv << (result ? std::optional(compute_openness(*result)) : std::nullopt);
  (csv << row.skips_calibration).end_row();
}

}  // namespace

std::string format_table_csv(const SweepComparison& comparison,
                             std::span<const std::vector<RowSummary>> summaries) {
  io::CsvWriter csv;
  write_table_header(csv, comparison);
  for (size_t base_index = 0; base_index < summaries.size(); ++base_index) {
    for (const RowSummary& summary : summaries[base_index])
      write_table_row(csv, comparison, base_index, summary);
  }
  return csv.release_text();
}

std::string format_runs_csv(const SweepComparison& comparison) {
  io::CsvWriter csv;
  csv << "name" << "seed" << "status" << "folder";
  for (const Metric& metric : metrics::get_all_metrics()) csv << metric.name;
  csv << "error" << "stand_in" << "warnings";
  (csv << "dataset" << "unknown" << "openness" << "calibration_skipped").end_row();
  for (size_t base_index = 0; const std::string& base_title : comparison.base_titles) {
    for (const SweepRowResult& row : comparison.get_base_rows(base_index++)) {
      for (const SweepRunResult& run : row.runs) write_run(csv, base_title, row, run);
    }
  }
  return csv.release_text();
}

}  // namespace osgar::sweep
