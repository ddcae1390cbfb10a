#include "report/latex_text.h"

#include <algorithm>
#include <cctype>

#include "base/strings.h"

namespace osgar::report {
namespace {

constexpr double kSpaceWidth = 2.9;

// A `[` or `*` would be parsed as an option of a preceding `\\`.
// clang-format off
constexpr std::pair<std::string_view, std::string_view> kLatexReplacements[] = {
    {"\\", "\\textbackslash{}"}, {"{", "\\{"}, {"}", "\\}"}, {"$", "\\$"}, {"&", "\\&"},
    {"#", "\\#"}, {"%", "\\%"}, {"_", "\\_"}, {"~", "\\textasciitilde{}"},
    {"^", "\\textasciicircum{}"}, {"<", "\\textless{}"}, {">", "\\textgreater{}"},
    {"|", "\\textbar{}"}, {"[", "{[}"}, {"*", "{*}"}, {"`", "{`}"}, {"--", "-{}-{}"},
    {"±", "$\\pm$"}, {"−", "$-$"}, {"↑", "$\\uparrow$"}, {"↓", "$\\downarrow$"},
    {"α", "$\\alpha$"}, {"β", "$\\beta$"}, {"γ", "$\\gamma$"}, {"δ", "$\\delta$"},
    {"ε", "$\\epsilon$"}, {"η", "$\\eta$"}, {"θ", "$\\theta$"}, {"λ", "$\\lambda$"},
    {"μ", "$\\mu$"}, {"ρ", "$\\rho$"}, {"σ", "$\\sigma$"}, {"τ", "$\\tau$"}};
// clang-format on

double estimate_character_width(char first_byte) {
  constexpr std::pair<std::string_view, double> kWidths[] = {
      {".,:;!'ijl", 2.6}, {"()[]-/frstI", 4.3}, {"0123456789", 4.3}, {"MW", 8.8}, {"mw", 7.1}};
  for (const auto& [characters, width] : kWidths) {
    if (characters.find(first_byte) != std::string_view::npos) return width;
  }
  return std::islower(static_cast<unsigned char>(first_byte)) != 0 ? 4.8 : 7.1;
}

bool is_continuation_byte(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

/// Returns `word` escaped, with `separator` between its characters.
LatexText escape_word(std::string_view word, std::string_view separator) {
  LatexText text;
  while (!word.empty()) {
    const auto* replacement = std::ranges::find_if(
        kLatexReplacements, [&](const auto& entry) { return word.starts_with(entry.first); });
    const bool is_special = replacement != std::end(kLatexReplacements);
    const bool is_opening_quote = word[0] == '"' && text.source.empty();
    if (!is_continuation_byte(word[0])) {
      text.width += estimate_character_width(word[0]) * (word.starts_with("--") ? 2 : 1);
      if (!text.source.empty()) text.source += separator;
    }
    text.source += is_special ? replacement->second : is_opening_quote ? "``" : word.substr(0, 1);
    word.remove_prefix(is_special ? replacement->first.size() : 1);
  }
  return text;
}

}  // namespace

LatexText escape_latex(std::string_view text, double max_word_width) {
  const std::string line = escape_control_characters(text);
  LatexText result;
  for (const std::string_view word : split_text(line, " ")) {
    if (!result.source.empty()) result += {" ", kSpaceWidth};
    const LatexText unbroken_word = escape_word(word, "");
    result +=
        unbroken_word.width > max_word_width ? escape_word(word, "\\allowbreak{}") : unbroken_word;
  }
  return result;
}

}  // namespace osgar::report
