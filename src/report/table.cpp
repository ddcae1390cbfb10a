#include "report/table.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/strings.h"
#include "report/svg.h"

namespace osgar::report {
namespace {

std::string escape_markdown(std::string_view text) {
  constexpr std::string_view kMarkupCharacters = "\\`*_[]<>|&~$#";
  std::string escaped_text;
  for (const char c : escape_control_characters(text)) {
    if (kMarkupCharacters.find(c) != std::string_view::npos) escaped_text += '\\';
    escaped_text += c;
  }
  return escaped_text;
}

struct TableFormat {
  std::string (*escape_text)(std::string_view text);
  std::string_view bold_pattern;
  std::string_view footnote_pattern;
};
constexpr TableFormat kTextFormat = {escape_control_characters, "*{}", "[{}]"};
constexpr TableFormat kMarkdownFormat = {escape_markdown, "**{}**", "<sup>{}</sup>"};
constexpr TableFormat kHtmlFormat = {escape_markup, "<b>{}</b>", "<sup>{}</sup>"};

struct RenderedTable {
  std::string caption;
  std::vector<std::vector<std::string>> rows;  // the header comes first
  std::vector<std::string> notes;
};

RenderedTable render_table(const Table& table, const TableFormat& format) {
  RenderedTable rendered{.caption = format.escape_text(table.caption)};
  rendered.rows.emplace_back();
  for (size_t column = 0; column < table.header.size(); ++column) {
    std::string title = table.header[column];
    const bool starts_group = column > 0 && !table.column_groups.empty() &&
                              table.column_groups[column] != table.column_groups[column - 1];
    if (starts_group) title = fmt::format("{}: {}", table.column_groups[column], title);
    rendered.rows[0].push_back(format.escape_text(title));
  }
  const auto format_marker = [&](const std::string& numbers) {
    return fmt::format(fmt::runtime(format.footnote_pattern), numbers);
  };
  const std::vector<std::string> footnotes = table.list_footnotes();
  for (const auto& row : table.rows) {
    std::vector<std::string>& texts = rendered.rows.emplace_back();
    for (const Table::Cell& cell : row) {
      std::string& text = texts.emplace_back(format.escape_text(cell.text));
      if (cell.is_bold) text = fmt::format(fmt::runtime(format.bold_pattern), text);
      if (!cell.detail.empty()) text += " " + format.escape_text(cell.detail);
      if (cell.footnotes.empty()) continue;
      text += " " + format_marker(format_footnote_numbers(cell, footnotes));
    }
  }
  for (const std::string& note : table.notes) rendered.notes.push_back(format.escape_text(note));
  for (size_t number = 1; const std::string& note : footnotes) {
    rendered.notes.push_back(format_marker(fmt::to_string(number++)) + " " +
                             format.escape_text(note));
  }
  return rendered;
}

std::string format_list(std::span<const std::string> items, std::string_view pattern) {
  std::string text;
  for (const std::string& item : items) text += fmt::format(fmt::runtime(pattern), item);
  return text;
}

/// Returns the width in terminal columns (at most the byte count), derived from fmt's padding.
size_t get_display_width(std::string_view text) {
  const size_t padding = fmt::format("{:<{}}", text, text.size()).size() - text.size();
  return text.size() - padding;
}

void append_if_missing(std::vector<std::string>& texts, const std::string& text) {
  if (std::ranges::count(texts, text) == 0) texts.push_back(text);
}

const std::string& get_row_name(const std::vector<Table::Cell>& row) { return row[0].text; }

bool has_row_footnote(const Table& table, const std::string& row_name, const std::string& note) {
  const auto row = std::ranges::find(table.rows, row_name, get_row_name);
  return row != table.rows.end() && std::ranges::count(row->front().footnotes, note) > 0;
}

/// Appends the columns of `table`, one of `all_tables`, and its footnotes to the rows of `joined`.
void append_column_group(Table& joined, const Table& table, const std::string& title,
                         std::span<const Table> all_tables) {
  const size_t first_column = joined.header.size();
  joined.header.insert(joined.header.end(), table.header.begin() + 1, table.header.end());
  joined.column_groups.resize(joined.header.size(), title);
  for (const auto& row : table.rows) {
    auto match = std::ranges::find(joined.rows, row[0].text, get_row_name);
    if (match == joined.rows.end()) match = joined.rows.insert(match, {Table::Cell{row[0].text}});
    match->resize(first_column);
    match->insert(match->end(), row.begin() + 1, row.end());
    for (const std::string& note : row[0].footnotes) {
      const bool is_common = std::ranges::all_of(all_tables, [&](const Table& other) {
        return has_row_footnote(other, row[0].text, note);
      });
      append_if_missing((*match)[0].footnotes,
                        is_common ? note : fmt::format("{}: {}", title, note));
    }
  }
  for (auto& row : joined.rows) row.resize(joined.header.size());
}

}  // namespace

void Table::add_row(const std::vector<std::string>& texts) {
  std::vector<Cell>& cells = rows.emplace_back();
  for (const std::string& text : texts) cells.push_back({text});
}

void Table::promote_common_footnotes() {
  if (rows.empty()) return;
  for (const std::string& note : std::vector(rows[0][0].footnotes)) {
    const auto has_note = [&](const auto& row) {
      return std::ranges::count(row[0].footnotes, note) > 0;
    };
    if (!std::ranges::all_of(rows, has_note)) continue;
    notes.push_back(note);
    for (auto& row : rows) std::erase(row[0].footnotes, note);
  }
}

std::vector<std::string> Table::list_footnotes() const {
  std::vector<std::string> footnotes;
  for (const auto& row : rows) {
    for (const Cell& cell : row) {
      for (const std::string& note : cell.footnotes) append_if_missing(footnotes, note);
    }
  }
  return footnotes;
}

std::string Table::to_aligned_text() const {
  std::vector<std::vector<std::string>> lines = render_table(*this, kTextFormat).rows;
  std::vector<std::string> separators;  // the separator row; each element is as wide as its column
  for (const auto& cells : lines) {
    separators.resize(std::max(separators.size(), cells.size()));
    for (size_t c = 0; c < cells.size(); ++c) {
      separators[c].resize(std::max(separators[c].size(), get_display_width(cells[c])), '-');
    }
  }
  lines.insert(lines.begin() + 1, separators);
  std::string text;
  for (const auto& cells : lines) {
    for (size_t c = 0; c < cells.size(); ++c) {
      text +=
          fmt::format(fmt::runtime(c == 0 ? "{:<{}}" : "  {:>{}}"), cells[c], separators[c].size());
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string Table::to_text() const {
  const RenderedTable table = render_table(*this, kTextFormat);
  return table.caption + "\n\n" + to_aligned_text() + "\n" + format_list(table.notes, "{}\n");
}

std::string Table::to_markdown() const {
  const RenderedTable table = render_table(*this, kMarkdownFormat);
  std::string text = table.caption + "\n\n" + format_list(table.rows[0], "| {} ") + "|\n|:--";
  for (size_t column = 1; column < header.size(); ++column) text += "|--:";
  text += "|\n";
  const auto body_rows = std::span(table.rows).subspan(1);
  for (const auto& row : body_rows) text += format_list(row, "| {} ") + "|\n";
  return text + "\n" + format_list(table.notes, "- {}\n");
}

std::string Table::to_html() const {
  const RenderedTable table = render_table(*this, kHtmlFormat);
  std::string text = fmt::format("<table>\n<caption>{}</caption>\n", table.caption);
  for (size_t i = 0; i < table.rows.size(); ++i) {
    text += "<tr>" + format_list(table.rows[i], i == 0 ? "<th>{}</th>" : "<td>{}</td>") + "</tr>\n";
  }
  return text + "</table>\n" + format_list(table.notes, "<p class=\"note\">{}</p>\n");
}

std::string format_footnote_numbers(const Table::Cell& cell,
                                    std::span<const std::string> footnotes) {
  std::vector<ptrdiff_t> numbers;
  for (const std::string& note : cell.footnotes)
    numbers.push_back(std::ranges::find(footnotes, note) - footnotes.begin() + 1);
  return fmt::to_string(fmt::join(numbers, ","));
}

Table join_tables(std::span<const Table> tables, std::span<const std::string> titles) {
  Table joined{.caption = tables[0].caption,
               .header = {tables[0].header[0]},
               .column_groups = {""},
               .label = tables[0].label};
  for (size_t i = 0; i < tables.size(); ++i) {
    append_column_group(joined, tables[i], titles[i], tables);
    for (const std::string& note : tables[i].notes) {
      const bool is_common = std::ranges::all_of(
          tables, [&](const Table& table) { return std::ranges::count(table.notes, note) > 0; });
      append_if_missing(joined.notes, is_common ? note : fmt::format("{}: {}", titles[i], note));
    }
  }
  return joined;
}

std::string format_tables(std::span<const Table> tables, std::string (Table::*format)() const) {
  std::string text;
  for (const Table& table : tables) text += (text.empty() ? "" : "\n") + (table.*format)();
  return text;
}

}  // namespace osgar::report
