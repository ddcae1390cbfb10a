#pragma once

#include <streambuf>
#include <string>

namespace osgar::data {

/// Passes JSON through, with an empty string in place of each NaN, Infinity or -Infinity. Python
/// writes these literals, which are not valid JSON. Byte offsets are unchanged.
class NonFiniteFilter : public std::streambuf {
 public:
  explicit NonFiniteFilter(std::streambuf& source) : source_(source) {}

 private:
  int_type underflow() override;
  void replace_literal(size_t offset);

  std::streambuf& source_;
  std::string chunk_;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace osgar::data
