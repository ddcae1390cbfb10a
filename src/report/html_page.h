#pragma once

#include <filesystem>

#include "report/table.h"

namespace osgar::report {

/// Holds one SVG image. If `name` is set, it is also saved as NAME.svg, and its data as NAME.csv.
struct Figure {
  std::string name;
  std::string svg;
  std::string csv = {};
  std::string caption = {};
};

/// Builds a self-contained HTML file without scripts. All input except Figure::svg is escaped.
class HtmlPage {
 public:
  explicit HtmlPage(std::string title) : title_(std::move(title)) {}

  void add_heading(std::string_view text);
  void add_paragraph(std::string_view text);
  void add_warning(std::string_view text);
  void add_tables(std::span<const Table> tables);
  void add_figures(std::span<const Figure> figures);

  /// Writes report.html and report_plots/, or only warns if report.html is not osgar's output.
  void write_files(const std::filesystem::path& directory) const;

 private:
  std::string title_;
  std::string body_;
  std::vector<Figure> named_figures_;
};

}  // namespace osgar::report
