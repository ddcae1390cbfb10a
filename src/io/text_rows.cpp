#include "osgar/io/text_rows.h"

#include <algorithm>
#include <cmath>

#include "base/file_io.h"
#include "base/strings.h"
#include "io/excerpt.h"
#include "osgar/base/error.h"

namespace osgar::io {
namespace {

std::string_view consume_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  return line;
}

bool is_number(std::string_view field) { return parse_number<double>(field).has_value(); }

/// Returns whether `row` starts with a spreadsheet's error value, as opposed to a comment. Those
/// values are localized, so any `#WORD` counts if most other fields are numbers or `#` values too.
bool starts_with_error_value(const TextRow& row) {
  const std::string_view field = row.fields[0];
  if (!field.starts_with('#') || field.size() < 3 || field.find_first_of("0123456789") == 1)
    return false;
  if (field.ends_with('!') || field.ends_with('?') || field == "#N/A") return true;
  const auto is_value = [](auto text) { return is_number(text) || text.starts_with('#'); };
  return 2 * std::count_if(row.fields.begin() + 1, row.fields.end(), is_value) >
         std::ssize(row.fields);
}

/// A corrupt first row is not a header: it still starts with a digit, or is mostly numeric.
bool is_header_row(const TextRow& row) {
  return row.fields[0].find_first_of("0123456789") != 0 &&
         2 * std::ranges::count_if(row.fields, is_number) <= std::ssize(row.fields);
}

}  // namespace

double TextRow::get_number(size_t field_index) const {
  if (const auto value = parse_number<double>(fields.at(field_index))) return *value;
  throw_row_error(fmt::format("field {} is {}, but must be a number. Correct the line.",
                              field_index + 1, quote_text(get_excerpt(fields[field_index]))));
}

int64_t TextRow::get_integer(size_t field_index) const {
  const double value = get_number(field_index);
  if (value == std::floor(value) && std::abs(value) <= 1e15) return static_cast<int64_t>(value);
  throw_row_error(fmt::format("field {} is {}, but must be an integer. Correct the line.",
                              field_index + 1, value));
}

void TextRow::throw_row_error(std::string_view problem) const {
  throw_user_error("{}:{}: {}", file.string(), line_number, problem);
}

void for_each_row(const std::filesystem::path& file,
                  const std::function<void(const TextRow&)>& visitor, int64_t max_bytes) {
  const std::string content = read_text_file(file, max_bytes);
  std::string_view text = content;
  bool has_rows = false;
  for (int64_t line_number = 1; !text.empty(); ++line_number) {
    const TextRow row{file, line_number, split_text(consume_line(text), " \t,;|\"")};
    if (row.fields.empty()) continue;
    if (starts_with_error_value(row)) {
      row.throw_row_error(
          fmt::format("field 1 is {}, which looks like a spreadsheet error. Correct the line or, "
                      "if it is a comment, put a space after the #.",
                      quote_text(get_excerpt(row.fields[0]))));
    }
    if (row.fields[0].starts_with('#')) continue;
    has_rows = has_rows || !is_header_row(row);
    if (has_rows) visitor(row);
  }
  if (!has_rows) throw_file_error(file, "has no rows of data. Download the file again.");
}

}  // namespace osgar::io
