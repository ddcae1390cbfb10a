#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace osgar::io {

constexpr int64_t kMaxTextRowsBytes = 16 << 20;

/// Holds views into one line of a text file, which are valid only during the visitor call.
struct TextRow {
  const std::filesystem::path& file;
  int64_t line_number;
  std::vector<std::string_view> fields;

  /// These throw UserError for a field of another type. `12.0` is accepted as an integer.
  [[nodiscard]] double get_number(size_t field_index) const;
  [[nodiscard]] int64_t get_integer(size_t field_index) const;

  /// Throws UserError: `<file>:<line>: <problem>`.
  [[noreturn]] void throw_row_error(std::string_view problem) const;
};

/// Calls `visitor` for each data row of `file`. Spaces, tabs, commas, semicolons, pipes and quotes
/// separate fields, and lines end in LF, CRLF or CR. It skips a BOM, empty lines, `#` comments and
/// header lines above the first data row. Throws UserError if there is no data row, or if a row
/// starts with a spreadsheet's error value, such as `#DIV/0!`.
void for_each_row(const std::filesystem::path& file,
                  const std::function<void(const TextRow&)>& visitor,
                  int64_t max_bytes = kMaxTextRowsBytes);

}  // namespace osgar::io
