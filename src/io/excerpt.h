#pragma once

#include <string_view>

namespace osgar::io {

/// Returns the prefix of `text` that a message quotes. It does not end inside a UTF-8 character.
inline std::string_view get_excerpt(std::string_view text) {
  size_t size = 40;
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;
  return text.substr(0, size);
}

}  // namespace osgar::io
