#include "report/svg.h"

#include "base/strings.h"

namespace osgar::report {

std::string escape_markup(std::string_view text) {
  std::string escaped_text;
  for (const char c : sanitize_utf8(escape_control_characters(text))) {
    const bool is_special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    escaped_text += is_special ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped_text;
}

std::string_view get_palette_color(size_t index) {
  // This is the colorblind-safe Okabe-Ito palette without yellow.
  constexpr std::string_view kPalette[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                           "#e69f00", "#56b4e9", "#333333"};
  return kPalette[index % std::size(kPalette)];
}

SvgBuilder::SvgBuilder(double width, double height) {
  add_element(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" font-family="sans-serif" font-size="12" fill="#1d2433">)",
      width, height);
  add_element(R"(<rect width="100%" height="100%" fill="white"/>)");
}

void SvgBuilder::add_text(double x, double y, std::string_view text, std::string_view attributes,
                          size_t max_length) {
  const std::string full_text = sanitize_utf8(text);
  const std::string truncated_text = fmt::format("{:.{}}", full_text, max_length);
  add_element(R"(<text x="{:.1f}" y="{:.1f}" {}>{}{}</text>)", x, y, attributes,
              escape_markup(truncated_text), truncated_text == full_text ? "" : "…");
}

}  // namespace osgar::report
