#pragma once

#include <fmt/format.h>

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace osgar::io {

class CsvWriter {
 public:
  /// Appends `text`, with a leading apostrophe if a spreadsheet would evaluate it as a formula.
  CsvWriter& operator<<(std::string_view text);

  /// Appends the shortest representation of `number` that round-trips.
  template <typename Number>
    requires std::integral<Number> || std::floating_point<Number>
  CsvWriter& operator<<(Number number) {
    return append_cell(fmt::to_string(+number));  // unary plus converts a bool to 0 or 1
  }

  CsvWriter& operator<<(std::optional<double> number) {
    return number ? *this << *number : append_cell("");
  }

  void end_row();
  [[nodiscard]] const std::string& get_text() const { return text_; }
  std::string release_text() { return std::exchange(text_, {}); }

 private:
  CsvWriter& append_cell(std::string_view content);

  std::string text_;
  bool is_row_started_ = false;
};

struct CsvRow {
  int64_t line_number = 0;  // of its first line, 1-based
  std::vector<std::string> cells = {};
  bool has_unclosed_quote = false;  // if true, a cell includes the following lines
};

bool is_blank_row(std::span<const std::string> cells);

/// Returns the non-blank rows of `text` (LF, CRLF or CR), without quotes or formula apostrophes.
std::vector<CsvRow> parse_csv(std::string_view text, char separator = ',');

}  // namespace osgar::io
