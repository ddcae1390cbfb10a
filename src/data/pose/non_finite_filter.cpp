#include "data/pose/non_finite_filter.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace osgar::data {

NonFiniteFilter::int_type NonFiniteFilter::underflow() {
  constexpr std::streamsize kChunkBytes = 8192;
  constexpr std::string_view kLiteralCharacters = "-InfinityNaN";
  chunk_.resize(kChunkBytes);
  chunk_.resize(source_.sgetn(chunk_.data(), kChunkBytes));
  if (chunk_.empty()) return traits_type::eof();
  // A chunk must not end inside a literal.
  while (chunk_.size() < kChunkBytes + kLiteralCharacters.size() &&
         kLiteralCharacters.find(chunk_.back()) != std::string_view::npos &&
         source_.sgetc() != traits_type::eof()) {
    chunk_ += traits_type::to_char_type(source_.sbumpc());
  }
  const std::string_view text = chunk_;
  for (size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    if (character < 'A' && character != '"' && !is_escaped_) continue;
    if (std::exchange(is_escaped_, false)) continue;
    if (character == '"') {
      is_in_string_ = !is_in_string_;
    } else if (is_in_string_) {
      is_escaped_ = character == '\\';
    } else {
      replace_literal(i);
    }
  }
  setg(chunk_.data(), chunk_.data(), chunk_.data() + chunk_.size());
  return traits_type::to_int_type(chunk_.front());
}

/// The quotes replace the end of the literal, so that the scan passes over both of them.
void NonFiniteFilter::replace_literal(size_t offset) {
  for (const std::string_view literal : {"NaN", "Infinity"}) {
    if (!std::string_view(chunk_).substr(offset).starts_with(literal)) continue;
    std::fill_n(chunk_.data() + offset, literal.size(), ' ');
    std::fill_n(chunk_.data() + offset + literal.size() - 2, 2, '"');
    if (offset > 0 && chunk_[offset - 1] == '-') chunk_[offset - 1] = ' ';
  }
}

}  // namespace osgar::data
