// Table::to_latex(). LaTeX cannot scale a table without a package, so the layout is chosen here,
// from estimated widths. All lengths are in points.

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>
#include <optional>

#include "report/latex_text.h"
#include "report/table.h"

namespace osgar::report {
namespace {

// These describe \documentclass[twocolumn]{article}. Conference styles have larger pages.
constexpr double kPageColumnWidth = 229;
constexpr double kPageTextWidth = 469;
constexpr double kMaxFloatHeight = 480;  // excluding the caption

constexpr double kMinNameWidth = 90;  // of the first column, if it wraps
constexpr double kMaxCaptionWordWidth = 100;
constexpr double kRowStretch = 1.1;
constexpr double kBoldWidthRatio = 1.16;
constexpr double kFootnoteDigitWidth = 3.7;

struct LatexLayout {
  std::string_view environment;
  double line_width;
  double column_padding;
  bool stacks_details = false;
  bool is_compact = false;  // a smaller font, and no spaces around ±

  [[nodiscard]] std::string_view get_font_size() const {
    return is_compact ? "scriptsize" : "footnotesize";
  }
  /// Returns the width of text relative to LatexText::width.
  [[nodiscard]] double get_font_width_ratio() const { return is_compact ? 0.95 : 1; }
  [[nodiscard]] size_t get_max_line_count() const {
    return static_cast<size_t>(kMaxFloatHeight / (kRowStretch * (is_compact ? 8 : 9.5)));
  }
};
/// The first layout that fits is used. The last one also wraps names and divides the columns.
constexpr LatexLayout kLatexLayouts[] = {{"table", kPageColumnWidth, 3},
                                         {"table*", kPageTextWidth, 5},
                                         {"table*", kPageTextWidth, 4, true},
                                         {"table*", kPageTextWidth, 2, true, true}};

/// Holds a tabular or a paragraph, which a page break cannot divide.
struct LatexBlock {
  std::string source;
  size_t line_count;
};

/// Returns an upper bound on the line count of a ragged-right paragraph.
size_t estimate_line_count(double text_width, double line_width) {
  return text_width <= line_width ? 1
                                  : static_cast<size_t>(std::ceil(1.2 * text_width / line_width));
}

LatexText format_superscript(const std::string& numbers) {
  return {fmt::format("\\textsuperscript{{{}}}", numbers),
          kFootnoteDigitWidth * static_cast<double>(numbers.size())};
}

class LatexTableWriter {
 public:
  LatexTableWriter(const Table& table, const LatexLayout& layout)
      : table_(table), layout_(layout), footnotes_(table.list_footnotes()) {
    for (const std::string& title : table.header) widths_.push_back(escape_latex(title).width);
    for (const auto& row : table.rows) {
      for (size_t column = 0; column < row.size(); ++column) {
        const auto [first_line, second_line] = format_cell(row[column], kPageTextWidth);
        widths_[column] = std::max({widths_[column], first_line.width, second_line.width});
      }
    }
    for (double& width : widths_) width *= layout.get_font_width_ratio();
    for (size_t column = 1; column < widths_.size(); column = find_group_end(column)) {
      const size_t end = find_group_end(column);
      const double title_width = escape_latex(get_group_title(column), kPageTextWidth).width;
      widths_[end - 1] += std::max(0.0, title_width - compute_width(column, end));
    }
  }

  [[nodiscard]] bool fits_line() const {
    return compute_width(0, widths_.size()) <= layout_.line_width;
  }

  [[nodiscard]] std::string format_floats() const {
    std::vector<LatexBlock> blocks;
    for (size_t begin = 1; begin < widths_.size(); begin = find_tabular_end(begin))
      append_tabulars(begin, find_tabular_end(begin), blocks);
    append_notes(blocks);
    std::vector<LatexBlock> floats(1);
    for (const auto& [source, line_count] : blocks) {
      const size_t used_line_count = floats.back().line_count;
      if (used_line_count > 0 && used_line_count + line_count > layout_.get_max_line_count())
        floats.emplace_back();
      floats.back().source += source;
      floats.back().line_count += line_count;
    }
    std::string text;
    for (const LatexBlock& block : floats) {
      text += fmt::format(
          "\\begin{{{0}}}\n\\centering\n{1}\n\\smallskip\\{2}\\frenchspacing"
          "\\setlength{{\\tabcolsep}}{{{3}pt}}\\renewcommand{{\\arraystretch}}{{{4}}}\n{5}\\end{{{"
          "0}}}\n",
          layout_.environment, format_caption(/*is_continuation=*/!text.empty()),
          layout_.get_font_size(), layout_.column_padding, kRowStretch, block.source);
    }
    return text;
  }

 private:
  [[nodiscard]] std::string_view get_group_title(size_t column) const {
    return table_.column_groups.empty() ? std::string_view() : table_.column_groups[column];
  }

  /// Returns the column after the group of `column`. A column without a title is its own group.
  [[nodiscard]] size_t find_group_end(size_t column) const {
    const std::string_view title = get_group_title(column);
    size_t end = column + 1;
    while (end < widths_.size() && !title.empty() && get_group_title(end) == title) ++end;
    return end;
  }

  [[nodiscard]] double compute_width(size_t begin, size_t end) const {
    const auto widths = std::span(widths_).subspan(begin, end - begin);
    return std::accumulate(widths.begin(), widths.end(),
                           2 * layout_.column_padding * static_cast<double>(widths.size()));
  }

  /// Returns the column after the last that fits in a tabular from `begin`. It prefers whole
  /// groups.
  [[nodiscard]] size_t find_tabular_end(size_t begin) const {
    const double max_width =
        layout_.line_width - std::min(widths_[0], kMinNameWidth) - 2 * layout_.column_padding;
    size_t end = begin;
    while (end < widths_.size() && compute_width(begin, find_group_end(end)) <= max_width)
      end = find_group_end(end);
    if (end > begin) return end;
    while (end < widths_.size() && compute_width(begin, end + 1) <= max_width) ++end;
    return std::max(end, begin + 1);
  }

  /// Returns the two lines of `cell`. The second is empty unless the layout stacks details.
  [[nodiscard]] std::pair<LatexText, LatexText> format_cell(const Table::Cell& cell,
                                                            double max_word_width) const {
    std::string plain_text = cell.text;
    constexpr std::string_view kSpacedSign = " ± ";
    const size_t sign_offset = plain_text.find(kSpacedSign);
    if (layout_.is_compact && sign_offset != std::string::npos)
      plain_text.replace(sign_offset, kSpacedSign.size(), "±");
    LatexText text = escape_latex(plain_text, max_word_width);
    if (cell.is_bold) text = {"\\textbf{" + text.source + "}", kBoldWidthRatio * text.width};
    const LatexText detail = escape_latex(cell.detail);
    if (!layout_.stacks_details && !cell.detail.empty()) (text += {" ", 3}) += detail;
    if (!cell.footnotes.empty())
      text += format_superscript(format_footnote_numbers(cell, footnotes_));
    return {text, layout_.stacks_details ? detail : LatexText()};
  }

  [[nodiscard]] LatexBlock format_header(size_t begin, size_t end) const {
    std::string groups;
    for (size_t column = begin; column < end; column = find_group_end(column)) {
      groups += fmt::format(" & \\multicolumn{{{}}}{{|c}}{{{}}}",
                            std::min(find_group_end(column), end) - column,
                            escape_latex(get_group_title(column)).source);
    }
    std::string titles = escape_latex(table_.header[0]).source;
    for (size_t column = begin; column < end; ++column)
      titles += " & " + escape_latex(table_.header[column]).source;
    if (table_.column_groups.empty()) return {titles + " \\\\\n", 1};
    return {fmt::format("{} \\\\\n{} \\\\\n", groups, titles), 2};
  }

  /// `wrap_width` is the width of the first column, if its text wraps.
  [[nodiscard]] LatexBlock format_row(std::span<const Table::Cell> row, size_t begin, size_t end,
                                      std::optional<double> wrap_width) const {
    const LatexText name = format_cell(row[0], wrap_width.value_or(kPageTextWidth) - 10).first;
    LatexBlock block{name.source, 1};
    if (wrap_width) {
      block = {fmt::format(R"(\raggedright\hangindent=1em {})", name.source),
               estimate_line_count(layout_.get_font_width_ratio() * name.width, *wrap_width)};
    }
    std::string details;
    for (const Table::Cell& cell : row.subspan(begin, end - begin)) {
      const auto [first_line, second_line] = format_cell(cell, kPageTextWidth);
      block.source += " & " + first_line.source;
      details += " & " + second_line.source;
    }
    if (details.find_first_not_of(" &") == std::string::npos)
      return {block.source + " \\\\\n", block.line_count};
    return {fmt::format("{} \\\\\n{} \\\\\n", block.source, details), block.line_count + 1};
  }

  /// Appends the first column and the columns [begin, end), in as few tabulars as fit on a page.
  void append_tabulars(size_t begin, size_t end, std::vector<LatexBlock>& blocks) const {
    const double free_width =
        std::floor(layout_.line_width - compute_width(begin, end) - 2 * layout_.column_padding);
    const auto wrap_width = widths_[0] > free_width + 1
                                ? std::optional(std::max(free_width, kMinNameWidth - 1))
                                : std::nullopt;
    std::string alignments = wrap_width ? fmt::format("p{{{}pt}}", *wrap_width) : "l";
    for (size_t column = begin; column < end; ++column) {
      const bool starts_group = get_group_title(column) != get_group_title(column - 1);
      alignments += starts_group ? "|r" : "r";
    }
    LatexBlock header = format_header(begin, end);
    header = {
        fmt::format("\\begin{{tabular}}{{{}}}\n\\hline\n{}\\hline\n", alignments, header.source),
        header.line_count + 1};
    std::vector<LatexBlock> tabulars = {header};
    for (const auto& row : table_.rows) {
      const LatexBlock row_block = format_row(row, begin, end, wrap_width);
      if (tabulars.back().line_count + row_block.line_count > layout_.get_max_line_count())
        tabulars.push_back(header);
      tabulars.back().source += row_block.source;
      tabulars.back().line_count += row_block.line_count;
    }
    for (const auto& [source, line_count] : tabulars)
      blocks.push_back({source + "\\hline\n\\end{tabular}\\par\\smallskip\n", line_count});
  }

  void append_notes(std::vector<LatexBlock>& blocks) const {
    const auto append_note = [&](LatexText text, const std::string& note) {
      text += escape_latex(note, layout_.line_width - 20);
      blocks.push_back({fmt::format("{{\\raggedright {}\\par}}\n", text.source),
                        estimate_line_count(text.width, layout_.line_width)});
    };
    for (const std::string& note : table_.notes) append_note({}, note);
    for (size_t number = 1; const std::string& note : footnotes_)
      append_note(format_superscript(fmt::to_string(number++)), note);
  }

  [[nodiscard]] std::string format_caption(bool is_continuation) const {
    const std::string caption = escape_latex(table_.caption, kMaxCaptionWordWidth).source;
    if (is_continuation)
      return fmt::format("\\addtocounter{{table}}{{-1}}\\caption{{{} (continued)}}", caption);
    std::string label = table_.label;
    std::ranges::replace_if(
        label, [](unsigned char character) { return std::isalnum(character) == 0; }, '-');
    return fmt::format("\\caption{{{}}}{}", caption,
                       label.empty() ? "" : "\\label{tab:" + label + "}");
  }

  const Table& table_;
  const LatexLayout& layout_;
  std::vector<std::string> footnotes_;
  std::vector<double> widths_;  // of each column, without its padding
};

}  // namespace

std::string Table::to_latex() const {
  const LatexLayout* layout = std::find_if(
      std::begin(kLatexLayouts), std::end(kLatexLayouts) - 1,
      [&](const LatexLayout& candidate) { return LatexTableWriter(*this, candidate).fits_line(); });
  return LatexTableWriter(*this, *layout).format_floats();
}

}  // namespace osgar::report
