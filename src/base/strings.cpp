#include "base/strings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <numeric>

namespace osgar {
namespace {

size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substitution_cost = diagonal + (character == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substitution_cost, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

/// Removes and returns the leading run of digits, or else one character.
std::string_view consume_token(std::string_view& text) {
  const size_t digit_count = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view token = text.substr(0, std::max<size_t>(digit_count, 1));
  text.remove_prefix(token.size());
  return token;
}

/// Decodes the first code point of `text`. Returns its byte count, which is negative if invalid.
utf8proc_ssize_t decode_utf8(std::string_view text, int32_t& code_point) {
  return utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text),
                          &code_point);
}

/// Returns `text` in NFC and lowercase, without invisible characters, and with typographic spaces,
/// dashes and apostrophes as ASCII. ASCII text and invalid UTF-8 are returned unchanged.
std::string normalize_unicode(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    return std::string(text);
  }
  constexpr auto kOptions =
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_IGNORE | UTF8PROC_LUMP);
  uint8_t* bytes = nullptr;
  const auto byte_count = utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()),
                                       std::ssize(text), &bytes, kOptions);
  if (byte_count < 0) return std::string(text);
  const std::unique_ptr<uint8_t, void (*)(void*)> bytes_owner(bytes, std::free);
  std::string lowercase_text;
  for (std::string_view suffix(reinterpret_cast<char*>(bytes), byte_count); !suffix.empty();) {
    int32_t code_point = 0;
    suffix.remove_prefix(decode_utf8(suffix, code_point));
    uint8_t encoded[4];
    lowercase_text.append(encoded,
                          encoded + utf8proc_encode_char(utf8proc_tolower(code_point), encoded));
  }
  return lowercase_text;
}

}  // namespace

std::string_view trim_whitespace(std::string_view text) {
  // The last three are invisible, and occur in text pasted from web pages.
  constexpr std::string_view kWhitespace[] = {" ", "\t", "\r", "\n", "\u00a0", "\u200b", "\ufeff"};
  for (size_t previous_size = 0; previous_size != text.size();) {
    previous_size = text.size();
    for (const std::string_view whitespace : kWhitespace) {
      if (text.starts_with(whitespace)) text.remove_prefix(whitespace.size());
      if (text.ends_with(whitespace)) text.remove_suffix(whitespace.size());
    }
  }
  return text;
}

std::string sanitize_utf8(std::string_view text) {
  std::string valid_text;
  for (int32_t code_point = 0; !text.empty();) {
    auto length = decode_utf8(text, code_point);
    valid_text += length > 0 ? text.substr(0, length) : "\ufffd";
    if (length < 0) {  // a truncated sequence, which padding would complete, is replaced as a unit
      for (length = std::min(3L, std::ssize(text)); length > 1; --length) {
        if (decode_utf8(std::string(text.substr(0, length)) + "\x80\x80", code_point) > length)
          break;
      }
    }
    text.remove_prefix(length);
  }
  return valid_text;
}

// fmt 9 aborts on some invalid UTF-8 in its debug format.
std::string quote_text(std::string_view text) { return fmt::format("{:?}", sanitize_utf8(text)); }

std::string escape_control_characters(std::string_view text) {
  std::string escaped_text;
  for (const unsigned char byte : text) {
    escaped_text += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte)
                                                : std::string(1, static_cast<char>(byte));
  }
  return escaped_text;
}

std::string normalize_ascii_name(std::string_view name) {
  std::string normalized_name(trim_whitespace(name));
  for (char& character : normalized_name) {
    if (character == '-' || character == ' ') character = '_';
    character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  }
  return normalized_name;
}

std::string normalize_name(std::string_view name) {
  const std::string text = normalize_unicode(name);
  return normalize_ascii_name(fmt::to_string(fmt::join(split_text(text, " \t\r\n"), " ")));
}

std::optional<int> find_name(std::span<const std::string> names, std::string_view name) {
  const auto match = std::ranges::find(names, normalize_name(name), normalize_name);
  if (match == names.end()) return std::nullopt;
  return static_cast<int>(match - names.begin());
}

std::string format_choices(std::string_view name, std::span<const std::string> choices) {
  const std::string normalized_name = normalize_name(name);
  const auto get_distance = [&](const std::string& choice) {
    return compute_edit_distance(normalized_name, normalize_name(choice));
  };
  const auto best_match = std::ranges::min_element(choices, {}, get_distance);
  std::string hint = fmt::format("Choose from: {}.", fmt::join(choices, ", "));
  if (best_match == choices.end() || get_distance(*best_match) > 1 + normalized_name.size() / 4)
    return hint;
  return fmt::format("Did you mean \"{}\"? {}", *best_match, hint);
}

bool natural_less(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    const std::string_view token_a = consume_token(a);
    const std::string_view token_b = consume_token(b);
    if (token_a == token_b) continue;
    const bool are_numbers = std::isdigit(static_cast<unsigned char>(token_a[0])) != 0 &&
                             std::isdigit(static_cast<unsigned char>(token_b[0])) != 0;
    return are_numbers && token_a.size() != token_b.size() ? token_a.size() < token_b.size()
                                                           : token_a < token_b;
  }
  return a.size() < b.size();
}

std::vector<std::string_view> split_text(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(separators), text.size());
    const std::string_view token = trim_whitespace(text.substr(0, end));
    if (!token.empty()) tokens.push_back(token);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return tokens;
}

}  // namespace osgar
