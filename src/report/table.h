#pragma once

#include <span>
#include <string>
#include <vector>

namespace osgar::report {

/// Holds a human-readable table of plain UTF-8 strings, which each output format escapes. The first
/// column is left-aligned, and the others are right-aligned.
struct Table {
  struct Cell {
    std::string text;
    bool is_bold = false;
    std::vector<std::string> footnotes = {};  // equal footnotes share a number
    std::string detail = {};                  // follows `text`; LaTeX may put it on a second line
  };

  std::string caption = {};
  std::vector<std::string> header = {};
  std::vector<std::vector<Cell>> rows = {};  // only the text formats allow short rows
  std::vector<std::string> notes = {};       // apply to the entire table
  /// The group title of each column, or empty for no groups. Adjacent equal titles form a group.
  /// LaTeX centers the title over its group, and the other formats prefix it to the first column.
  std::vector<std::string> column_groups = {};
  std::string label = {};  // for LaTeX's \ref, without the prefix `tab:`

  void add_row(const std::vector<std::string>& texts);
  /// Replaces each footnote that the first cell of every row has by a note.
  void promote_common_footnotes();
  /// Returns the distinct footnotes, in the order of their numbers.
  [[nodiscard]] std::vector<std::string> list_footnotes() const;

  /// Returns the header, a separator and the rows, one per line. Bold cells get an asterisk.
  [[nodiscard]] std::string to_aligned_text() const;
  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_markdown() const;
  /// Returns floats that fit the page of a two-column `article`, and need no package. Non-Latin
  /// text may need LuaLaTeX or XeLaTeX.
  [[nodiscard]] std::string to_latex() const;
  [[nodiscard]] std::string to_html() const;
};

/// Returns the 1-based positions of the footnotes of `cell` in `footnotes`, as in "1,3".
std::string format_footnote_numbers(const Table::Cell& cell,
                                    std::span<const std::string> footnotes);

/// Returns `tables` side by side, as column groups with `titles`. Rows are matched by their first
/// cell. The caption and the label are those of the first table.
Table join_tables(std::span<const Table> tables, std::span<const std::string> titles);

std::string format_tables(std::span<const Table> tables,
                          std::string (Table::*format)() const = &Table::to_text);

}  // namespace osgar::report
