#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace osgar {

/// Returns `text` without leading and trailing whitespace, including U+00A0, U+200B and U+FEFF.
std::string_view trim_whitespace(std::string_view text);

/// Returns `text` with each invalid UTF-8 sequence replaced by U+FFFD.
std::string sanitize_utf8(std::string_view text);

/// Returns `text` in double quotes for a message, with escapes, and U+FFFD for invalid UTF-8.
std::string quote_text(std::string_view text);

/// Returns `text` with control characters as `\xNN`: one line, without terminal escape sequences.
std::string escape_control_characters(std::string_view text);

/// Returns the form in which names are compared, so that names that look identical are equal:
/// lowercase NFC without invisible characters, with each dash and each run of whitespace as `_`.
std::string normalize_name(std::string_view name);

/// Returns `name` in ASCII lowercase, with `-` and spaces as `_`. It orders the classes of stored
/// runs and names their directories, so it must not depend on the locale or the Unicode version.
std::string normalize_ascii_name(std::string_view name);

/// Returns the index of `name` in `names`, comparing normalized names.
std::optional<int> find_name(std::span<const std::string> names, std::string_view name);

/// Returns the hint for an unknown `name`: `Did you mean "b"? Choose from: a, b.`
std::string format_choices(std::string_view name, std::span<const std::string> choices);

/// Compares digit sequences by value, so that video 9 comes before video 10.
bool natural_less(std::string_view a, std::string_view b);

/// Splits `text` at any of `separators`, and returns the trimmed, non-empty tokens.
std::vector<std::string_view> split_text(std::string_view text, std::string_view separators);

/// Returns `text` as a number, or nullopt unless all of it is parsed.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace osgar
