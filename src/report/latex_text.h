#pragma once

#include <limits>
#include <string>

namespace osgar::report {

/// Holds LaTeX source, and an upper bound on its width in points, in 8 pt Computer Modern.
struct LatexText {
  std::string source = {};
  double width = 0;

  LatexText& operator+=(const LatexText& other) {
    source += other.source;
    width += other.width;
    return *this;
  }
};

/// Returns `text` escaped. A line may break within each word that is wider than `max_word_width`.
LatexText escape_latex(std::string_view text,
                       double max_word_width = std::numeric_limits<double>::infinity());

}  // namespace osgar::report
