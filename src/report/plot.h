#pragma once

#include <optional>

#include "metrics/ranking.h"
#include "report/html_page.h"

namespace osgar::report {

struct Series : metrics::Curve {
  std::string name;
  bool has_markers = false;  // a single point always has one
};

struct Plot {
  std::string name;  // the stem of the SVG and CSV files
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series = {};
  bool is_filled = false;                // shades the area under each line
  std::optional<double> threshold = {};  // drawn as a vertical line

  [[nodiscard]] Figure to_figure() const;
};

}  // namespace osgar::report
