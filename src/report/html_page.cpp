#include "report/html_page.h"

#include "base/file_io.h"
#include "base/log.h"
#include "base/output_guard.h"
#include "report/svg.h"

namespace osgar::report {
namespace {

constexpr std::string_view kHtmlHead = R"(<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2433; max-width: 1180px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.7em; overflow-wrap: anywhere; }
h2 { font-size: 1.2em; margin-top: 2em; border-bottom: 1px solid #d8dce3; }
.warning { background: #fff4d6; border-left: 4px solid #e69f00; padding: .5em 1em; }
.tables { display: flex; flex-wrap: wrap; gap: 1em 4em; align-items: start; }
.tables > div { max-width: 100%; overflow-x: auto; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(340px, 1fr)); gap: 1.5em; align-items: start; }
figure { margin: 0; }
figure svg { width: 100%; height: auto; }
figcaption, .note { font-size: .87em; color: #566; margin: .2em 0; overflow-wrap: anywhere; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: .5em; }
caption { text-align: left; font-weight: 600; padding: .4em 0; }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #e6e9ee; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
</style>
)";

}  // namespace

void HtmlPage::add_heading(std::string_view text) {
  body_ += fmt::format("<h2>{}</h2>\n", escape_markup(text));
}

void HtmlPage::add_paragraph(std::string_view text) {
  body_ += fmt::format("<p>{}</p>\n", escape_markup(text));
}

void HtmlPage::add_warning(std::string_view text) {
  body_ += fmt::format("<p class=\"warning\">{}</p>\n", escape_markup(text));
}

void HtmlPage::add_tables(std::span<const Table> tables) {
  body_ += "<div class=\"tables\">\n";
  for (const Table& table : tables) body_ += "<div>" + table.to_html() + "</div>\n";
  body_ += "</div>\n";
}

void HtmlPage::add_figures(std::span<const Figure> figures) {
  body_ += "<div class=\"figures\">\n";
  for (const Figure& figure : figures) {
    body_ += fmt::format("<figure>{}<figcaption>{}</figcaption></figure>\n", figure.svg,
                         escape_markup(figure.caption));
    if (!figure.name.empty()) named_figures_.push_back(figure);
  }
  body_ += "</div>\n";
}

void HtmlPage::write_files(const std::filesystem::path& directory) const {
  const std::filesystem::path path = directory / outputs::kReportFile;
  const bool is_empty = read_byte_range(path, 0, 1).empty();
  if (!is_empty && find_output_conflict(path, OutputKind::kReport)) {
    log::warn("{} is not osgar's output, so no report was written. Move it and retry.",
              path.string());
    return;
  }
  for (const Figure& figure : named_figures_) {
    write_file(directory / "report_plots" / (figure.name + ".svg"), figure.svg);
    write_file(directory / "report_plots" / (figure.name + ".csv"), figure.csv);
  }
  write_file(path, fmt::format("{0}{1}<title>{2}</title>\n<h1>{2}</h1>\n{3}</html>\n",
                               outputs::kReportMarker, kHtmlHead, escape_markup(title_), body_));
}

}  // namespace osgar::report
