#include "io/csv.h"

#include <algorithm>

#include "base/strings.h"

namespace osgar::io {
namespace {

bool is_formula(std::string_view text) { return text.find_first_of("=+-@\t\r") == 0; }

/// Removes and returns the first cell of `text`, and leaves its delimiter.
std::string consume_cell(std::string_view& text, char separator, bool& has_unclosed_quote) {
  std::string cell;
  if (const size_t start = text.find_first_not_of(' '); start < text.size() && text[start] == '"') {
    for (text.remove_prefix(start); text.starts_with('"');) {  // "a""b" is two quoted segments
      const std::string_view segment = text.substr(1, text.find('"', 1) - 1);
      has_unclosed_quote |= segment.size() + 2 > text.size();
      text.remove_prefix(std::min(segment.size() + 2, text.size()));
      cell.append(segment).append(text.starts_with('"') ? "\"" : "");
    }
  }
  const std::string_view tail =
      text.substr(0, text.find_first_of(std::string{separator, '\r', '\n'}));
  text.remove_prefix(tail.size());
  // Text after a multiline segment means that its closing quote is a later cell's opening quote.
  has_unclosed_quote |=
      cell.find_first_of("\r\n") != std::string::npos && !trim_whitespace(tail).empty();
  cell += tail;
  return cell.starts_with('\'') && is_formula(cell.substr(1)) ? cell.substr(1) : cell;
}

}  // namespace

CsvWriter& CsvWriter::operator<<(std::string_view text) {
  std::string content = is_formula(text) ? "'" : "";
  for (const char character : text) content.append(character == '"' ? 2 : 1, character);
  // Semicolons and tabs are quoted too, since some spreadsheets split on them.
  const bool needs_quotes = text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  return append_cell(needs_quotes ? '"' + content + '"' : content);
}

void CsvWriter::end_row() {
  text_ += '\n';
  is_row_started_ = false;
}

CsvWriter& CsvWriter::append_cell(std::string_view content) {
  if (std::exchange(is_row_started_, true)) text_ += ',';
  text_ += content;
  return *this;
}

bool is_blank_row(std::span<const std::string> cells) {
  return std::ranges::all_of(cells, [](const auto& cell) { return trim_whitespace(cell).empty(); });
}

std::vector<CsvRow> parse_csv(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  for (int64_t line_number = 1; !text.empty(); ++line_number) {
    CsvRow row{line_number};
    for (bool has_more_cells = true; has_more_cells;) {
      line_number += std::ranges::count(
          row.cells.emplace_back(consume_cell(text, separator, row.has_unclosed_quote)), '\n');
      has_more_cells = text.starts_with(separator);
      text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
    }
    if (!is_blank_row(row.cells)) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace osgar::io
