#pragma once

#include <filesystem>

#include "io/csv.h"
#include "osgar/base/error.h"

namespace osgar::io {

constexpr int64_t kMaxTableBytes = 64 << 20;

/// Reads a CSV file with named columns. It accepts commas, semicolons, tabs or pipes as separators,
/// column names in any case, title rows above the header, and empty rows.
class CsvTable {
 public:
  /// The header is the first row with all `required_columns`. Throws UserError if there is none.
  CsvTable(std::filesystem::path path, std::span<const std::string> required_columns);

  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }
  /// Returns the normalized column names.
  [[nodiscard]] const std::vector<std::string>& get_columns() const { return column_names_; }
  [[nodiscard]] const std::vector<CsvRow>& get_rows() const { return rows_; }

  /// Returns the trimmed cell, which is empty if `column` does not exist.
  [[nodiscard]] std::string get_text(const CsvRow& row, std::string_view column) const;
  /// These return nullopt for an empty cell, and throw UserError for a value of another type.
  [[nodiscard]] std::optional<double> get_number(const CsvRow& row, std::string_view column) const;
  [[nodiscard]] std::optional<int64_t> get_integer(const CsvRow& row,
                                                   std::string_view column) const;

  /// Throws UserError: `<file>:<line>: <problem>`.
  [[noreturn]] void throw_row_error(const CsvRow& row, std::string_view problem,
                                    ErrorCode code = ErrorCode::kGeneric) const;

 private:
  void load_rows(std::vector<CsvRow> rows, size_t header_index);

  std::filesystem::path path_;
  std::vector<std::string> column_names_;
  std::vector<CsvRow> rows_;
};

}  // namespace osgar::io
