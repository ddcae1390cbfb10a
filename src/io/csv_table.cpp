#include "io/csv_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/file_io.h"
#include "base/strings.h"
#include "io/excerpt.h"
#include "osgar/base/filesystem.h"

namespace osgar::io {

CsvTable::CsvTable(std::filesystem::path path, std::span<const std::string> required_columns)
    : path_(std::move(path)) {
  constexpr size_t kHeaderSearchBytes = 1 << 16;
  if (read_byte_range(path_, 0, 4) == "PK\3\4" || has_extension(path_, {".zip"})) {
    throw_file_error(path_, "is a workbook or an archive. Export it as a CSV file, or unpack it.");
  }
  const std::string content = read_text_file(path_, kMaxTableBytes);
  const std::string prefix = content.substr(0, kHeaderSearchBytes);
  const std::vector<std::string> required_names(required_columns.begin(), required_columns.end());
  std::vector<std::string> best_missing_names = required_names;
  for (const char separator : {',', ';', '\t', '|'}) {
    for (size_t row_index = 0; const CsvRow& row : parse_csv(prefix, separator)) {
      std::vector<std::string> missing_names = required_names;
      std::erase_if(missing_names,
                    [&](const auto& name) { return find_name(row.cells, name).has_value(); });
      if (missing_names.empty()) {
        load_rows(parse_csv(content, separator), row_index);
        return;
      }
      if (missing_names.size() < best_missing_names.size()) best_missing_names = missing_names;
      ++row_index;
    }
  }
  throw_file_error(path_, "has no column {}. Its header must name {}.",
                   fmt::join(best_missing_names, " or "), fmt::join(required_names, ", "));
}

void CsvTable::load_rows(std::vector<CsvRow> rows, size_t header_index) {
  if (const auto row = std::ranges::find_if(rows, &CsvRow::has_unclosed_quote); row != rows.end()) {
    throw_row_error(*row, "has a quote that is not closed. Close it, or remove it.");
  }
  for (const std::string& name : rows[header_index].cells) {
    if (!trim_whitespace(name).empty() && find_name(column_names_, name)) {
      throw_row_error(rows[header_index],
                      "has the column " + quote_text(name) + " twice. Remove one.");
    }
    column_names_.push_back(normalize_name(name));
  }
  for (CsvRow& row : std::span(rows).subspan(header_index + 1)) {
    if (!is_blank_row(
            std::span(row.cells).subspan(std::min(column_names_.size(), row.cells.size())))) {
      throw_row_error(row, fmt::format("has more cells ({}) than columns ({}). Quote separators.",
                                       row.cells.size(), column_names_.size()));
    }
    rows_.push_back(std::move(row));
  }
}

std::string CsvTable::get_text(const CsvRow& row, std::string_view column) const {
  const size_t index = std::ranges::find(column_names_, column) - column_names_.begin();
  if (index >= std::min(column_names_.size(), row.cells.size())) return "";
  return std::string(trim_whitespace(row.cells[index]));
}

std::optional<double> CsvTable::get_number(const CsvRow& row, std::string_view column) const {
  std::string cell = get_text(row, column);
  if (cell.empty()) return std::nullopt;
  std::ranges::replace(cell, ',', '.');
  const std::optional<double> value = parse_number<double>(cell);
  if (value && std::isfinite(*value)) return value;
  const std::string excerpt = quote_text(get_excerpt(get_text(row, column)));
  throw_row_error(row, fmt::format("{} is {}, but must be a number.", column, excerpt));
}

std::optional<int64_t> CsvTable::get_integer(const CsvRow& row, std::string_view column) const {
  const std::optional<double> value = get_number(row, column);
  if (!value) return std::nullopt;
  const std::string cell = get_text(row, column);
  // "1,000" and "1.000" are ambiguous: 1 or 1000, depending on the locale.
  const bool is_ambiguous = cell.size() > 4 && cell.find_first_of(",.") == cell.size() - 4;
  if (is_ambiguous || *value != std::floor(*value) || std::abs(*value) > 1e15) {
    throw_row_error(row, fmt::format("{} is {}, but must be an integer without digit grouping.",
                                     column, quote_text(cell)));
  }
  return static_cast<int64_t>(*value);
}

void CsvTable::throw_row_error(const CsvRow& row, std::string_view problem, ErrorCode code) const {
  throw_user_error(code, "{}:{}: {}", path_.string(), row.line_number, problem);
}

}  // namespace osgar::io
