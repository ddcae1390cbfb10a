#pragma once

#include <fmt/format.h>

#include <string>

namespace osgar::report {

/// Returns `text` escaped for HTML and SVG, including control characters and invalid UTF-8.
std::string escape_markup(std::string_view text);

/// Returns the hex color of series `index`. The palette repeats.
std::string_view get_palette_color(size_t index);

class SvgBuilder {
 public:
  SvgBuilder(double width, double height);

  /// Appends an element without escaping, so `args` must not contain user input.
  template <typename... Args>
  void add_element(fmt::format_string<Args...> pattern, Args&&... args) {
    text_ += fmt::format(pattern, std::forward<Args>(args)...) + "\n";
  }

  /// Appends `text`, escaped and truncated to `max_length` characters.
  void add_text(double x, double y, std::string_view text, std::string_view attributes = "",
                size_t max_length = 60);

  [[nodiscard]] std::string to_string() const { return text_ + "</svg>\n"; }

 private:
  std::string text_;
};

}  // namespace osgar::report
