#include "sweep/tables.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "sweep/csv_tables.h"
#include "sweep/warning_notes.h"

namespace osgar::sweep {
namespace {

using report::format_percent;
using report::format_signed_percent;
using report::Table;
using RowSummaries = std::vector<RowSummary>;

constexpr std::string_view kMeanNote =
    "In percent: mean ± standard deviation over seeds. The best mean among rows with the same "
    "clips is marked.";

std::vector<std::string> make_header(const SweepComparison& comparison) {
  std::vector<std::string> header = {"Row"};
  for (const metrics::Metric* metric : comparison.metrics) {
    header.emplace_back(metric->title);
    if (!has_target_value(*metric)) header.back() += metric->higher_is_better ? " ↑" : " ↓";
  }
  return header;
}

std::vector<Table::Cell> make_mean_row(const SweepComparison& comparison,
                                       const RowSummary& summary) {
  const SweepRowResult& row = *summary.row;
  std::vector<Table::Cell> cells = {{.text = row.name, .footnotes = summary.notes}};
  const size_t finished_seed_count = row.group_finished_runs_by_seed().size();
  for (size_t i = 0; const auto& [statistics, difference, is_best] : summary.cells) {
    std::string text(finished_seed_count == 0 ? get_status(row) : "n/a");
    if (statistics) text = format_percent(statistics->mean);
    if (statistics && statistics->stddev) text += " ± " + format_percent(statistics->stddev);
    cells.push_back({text, is_best});
    if (const auto published_value = find_published_value(row, *comparison.metrics[i++]))
      cells.back().detail = fmt::format("({:.2f})", *published_value);
  }
  const size_t seed_count = row.get_seed_count();
  cells.push_back({fmt::to_string(finished_seed_count)});
  if (finished_seed_count != seed_count) cells.back().text += fmt::format(" of {}", seed_count);
  return cells;
}

/// Replaces the last column, the seed count, by a note if its cells are equal.
void collapse_seed_column(Table& table) {
  const std::string text = table.rows[0].back().text;
  if (std::ranges::any_of(table.rows, [&](const auto& row) { return row.back().text != text; }))
    return;
  table.header.pop_back();
  for (auto& row : table.rows) row.pop_back();
  table.notes.push_back(fmt::format("Seeds: {}.", text));
}

Table make_mean_table(const SweepComparison& comparison, const RowSummaries& summaries) {
  Table table{.caption = comparison.caption,
              .header = make_header(comparison),
              .notes = {std::string(kMeanNote)},
              .label = comparison.label};
  table.header.emplace_back("Seeds");
  if (std::ranges::any_of(summaries,
                          [](const auto& entry) { return !entry.row->published_values.empty(); })) {
    table.notes.emplace_back("In parentheses: the published value.");
  }
  table.notes.insert(table.notes.end(), comparison.notes.begin(), comparison.notes.end());
  for (const RowSummary& summary : summaries)
    table.rows.push_back(make_mean_row(comparison, summary));
  if (comparison.base_titles.size() > 1) collapse_seed_column(table);
  table.promote_common_footnotes();
  return table;
}

Table::Cell make_difference_cell(const std::optional<MetricDifference>& difference) {
  if (!difference) return {"n/a"};
  Table::Cell cell{format_signed_percent(difference->value)};
  if (const auto& interval = difference->interval) {
    cell.detail = fmt::format("({}, {})", format_signed_percent(interval->low),
                              format_signed_percent(interval->high));
  }
  if (!difference->is_conclusive) (cell.detail.empty() ? cell.text : cell.detail) += " ?";
  return cell;
}

/// Returns a table without rows if no row can be compared with the reference row yet.
Table make_difference_table(const SweepComparison& comparison, const RowSummaries& summaries,
                            size_t reference_index) {
  const SweepRowResult& reference_row = *summaries[reference_index].row;
  Table table{.caption = "Differences from " + reference_row.get_title() + ", in percentage points",
              .header = make_header(comparison),
              .label = comparison.label + "-differences"};
  table.notes = {
      fmt::format("In parentheses: the paired 95% interval over videos and seeds, which requires "
                  "at least {} videos.",
                  metrics::kMinVideoCount),
      "? marks a difference as inconclusive: it is within the standard deviation over seeds, its "
      "interval contains 0, or a row has one seed."};
  if (comparison.has_class_splits) {
    table.notes.emplace_back(
        "Rows are paired by class split. The intervals hold for these splits only.");
  }
  if (reference_row.get_finished_runs().empty()) return table;
  for (const RowSummary& summary : summaries) {
    const SweepRowResult& row = *summary.row;
    if (&row == &reference_row || row.get_finished_runs().empty()) continue;
    auto& cells = table.rows.emplace_back();
    cells.push_back({row.name});
    if (!row.has_same_clips(reference_row)) {
      cells[0].footnotes = {"Evaluated on different clips or labels, so it cannot be paired."};
    }
    if (!format_warning_codes(row.runs).empty() ||
        !format_warning_codes(reference_row.runs).empty()) {
      cells[0].footnotes.emplace_back("The compared runs have warnings: see the table of means.");
    }
    for (const MetricCell& cell : summary.cells)
      cells.push_back(make_difference_cell(cell.difference));
  }
  table.promote_common_footnotes();
  return table;
}

/// Returns a row for each class split of each of `rows`, in split-major order.
std::vector<SweepRowResult> divide_rows_by_split(std::span<const SweepRowResult> rows) {
  std::map<std::pair<size_t, size_t>, SweepRowResult> split_rows;  // by split and row index
  for (size_t row_index = 0; const SweepRowResult& row : rows) {
    const std::string suffix = rows.size() > 1 ? ": " + row.get_title() : "";
    for (size_t split_index = 0; const auto& class_names : row.list_class_splits()) {
      SweepRowResult& split_row = split_rows[{split_index++, row_index}];
      split_row.name = fmt::format("{}{}", fmt::join(class_names, ", "), suffix);
      std::ranges::copy_if(row.runs, std::back_inserter(split_row.runs),
                           [&](const auto& run) { return run.unknown_classes == class_names; });
    }
    ++row_index;
  }
  std::vector<SweepRowResult> ordered_rows;
  for (auto& [indices, row] : split_rows) ordered_rows.push_back(std::move(row));
  return ordered_rows;
}

Table make_split_table(const SweepComparison& comparison, size_t base_index) {
  const std::string& base_title = comparison.base_titles[base_index];
  Table table{.caption = "Results by class split" + (base_title.empty() ? "" : " on " + base_title),
              .header = make_header(comparison),
              .notes = {std::string(kMeanNote)},
              .label = comparison.label + "-splits"};
  if (comparison.base_titles.size() > 1) table.label += fmt::format("-{}", base_index + 1);
  table.header[0] = comparison.uses_pseudo_unknowns ? "Excluded classes" : "Unknown classes";
  table.header.emplace_back("Seeds");
  const auto rows = divide_rows_by_split(comparison.get_base_rows(base_index));
  for (RowSummary& summary : summarize_rows(rows, comparison.metrics)) {
    summary.notes.clear();  // the table of means has them in full
    const std::string codes = format_warning_codes(summary.row->runs);
    if (!codes.empty()) summary.notes = {fmt::format("Warnings: {}.", codes)};
    table.rows.push_back(make_mean_row(comparison, summary));
  }
  collapse_seed_column(table);
  table.promote_common_footnotes();
  return table;
}

/// Returns `tables` in LaTeX, with each row's title in place of its name.
std::string format_latex(const SweepComparison& comparison, std::vector<Table> tables) {
  std::map<std::string, std::string> titles_by_name;
  for (const SweepRowResult& row : comparison.rows) titles_by_name[row.name] = row.get_title();
  for (Table& table : tables) {
    for (auto& row : table.rows) {
      const auto entry = titles_by_name.find(row[0].text);
      if (entry != titles_by_name.end()) row[0].text = entry->second;
    }
  }
  return report::format_tables(tables, &Table::to_latex);
}

}  // namespace

SweepTables make_sweep_tables(const SweepComparison& comparison) {
  const size_t base_count = comparison.base_titles.size();
  std::vector<RowSummaries> summaries;
  std::vector<Table> mean_tables;
  std::vector<Table> difference_tables;
  for (size_t i = 0; i < base_count; ++i) {
    summaries.push_back(summarize_rows(comparison.get_base_rows(i), comparison.metrics,
                                       comparison.reference_index));
    mean_tables.push_back(make_mean_table(comparison, summaries[i]));
    if (const std::optional<size_t> index = comparison.reference_index)
      difference_tables.push_back(make_difference_table(comparison, summaries[i], *index));
  }
  std::vector<Table> tables;
  for (const std::vector<Table>& base_tables : {mean_tables, difference_tables}) {
    if (base_tables.empty()) continue;
    tables.push_back(base_count == 1 ? base_tables[0]
                                     : report::join_tables(base_tables, comparison.base_titles));
    if (tables.back().rows.empty()) tables.pop_back();
  }
  for (size_t i = 0; comparison.has_class_splits && i < base_count; ++i)
    tables.push_back(make_split_table(comparison, i));
  if (!comparison.overrides.empty()) {
    for (Table& table : tables) table.notes.push_back("Overrides: " + comparison.overrides);
  }
  return {tables, format_latex(comparison, tables), format_table_csv(comparison, summaries),
          format_runs_csv(comparison)};
}

}  // namespace osgar::sweep
