#include "report/plot.h"

#include <algorithm>
#include <cmath>

#include "io/csv.h"
#include "report/svg.h"

namespace osgar::report {
namespace {

constexpr double kWidth = 380;
constexpr double kLeft = 54;
constexpr double kRight = kWidth - 14;
constexpr double kTop = 30;
constexpr double kBottom = 270;
constexpr double kLegendTop = kBottom + 54;
constexpr double kLegendLineHeight = 16;
constexpr std::string_view kCenterAnchor = R"(text-anchor="middle")";

/// Maps values to pixel coordinates, over a range that is extended to the nearest ticks.
class Axis {
 public:
  Axis(std::span<const double> values, double start_pixel, double end_pixel)
      : start_pixel_(start_pixel), end_pixel_(end_pixel) {
    const auto [min_value, max_value] = std::ranges::minmax(values);
    const double extent = max_value - min_value;
    const double range =
        extent > 1e-9 * std::abs(max_value) ? extent : std::max(std::abs(max_value), 1.0);
    step_ = std::pow(10, std::floor(std::log10(range / 6)));
    for (const double factor : {2.0, 2.5, 2.0}) step_ *= range / step_ > 6.001 ? factor : 1;
    first_tick_ = std::floor(min_value / step_ + 1e-6);
    step_count_ = std::max(1, static_cast<int>(std::ceil(max_value / step_ - 1e-6) - first_tick_));
  }

  double operator()(double value) const {
    return std::lerp(start_pixel_, end_pixel_, (value / step_ - first_tick_) / step_count_);
  }

  [[nodiscard]] std::vector<double> get_ticks() const {
    std::vector<double> ticks;
    for (int i = 0; i <= step_count_; ++i) ticks.push_back((first_tick_ + i) * step_);
    return ticks;
  }

 private:
  double start_pixel_;
  double end_pixel_;
  double step_;
  double first_tick_;  // in units of step_
  int step_count_;
};

/// Returns the stroke attributes of series `index`. The dashes change each time the colors repeat.
std::string format_stroke(size_t index) {
  constexpr std::string_view kDashes[] = {"none", "6 3", "2 2", "8 3 2 3"};
  return fmt::format(R"(fill="none" stroke="{}" stroke-width="1.8" stroke-dasharray="{}")",
                     get_palette_color(index), kDashes[index / 7 % std::size(kDashes)]);
}

void draw_axes(SvgBuilder& svg, const Plot& plot, const Axis& x_axis, const Axis& y_axis) {
  svg.add_text(kLeft, 18, plot.title, R"(font-size="14" font-weight="bold")", 38);
  for (const double tick : x_axis.get_ticks()) {
    svg.add_element(R"(<path d="M{:.1f} {}V{}" stroke="#e6e9ee"/>)", x_axis(tick), kTop, kBottom);
    svg.add_text(x_axis(tick), kBottom + 16, fmt::format("{:g}", tick), kCenterAnchor);
  }
  for (const double tick : y_axis.get_ticks()) {
    svg.add_element(R"(<path d="M{} {:.1f}H{}" stroke="#e6e9ee"/>)", kLeft, y_axis(tick), kRight);
    svg.add_text(kLeft - 6, y_axis(tick) + 4, fmt::format("{:g}", tick), R"(text-anchor="end")");
  }
  svg.add_text((kLeft + kRight) / 2, kBottom + 34, plot.x_label, kCenterAnchor);
  svg.add_text(-(kTop + kBottom) / 2, 12, plot.y_label,
               R"svg(text-anchor="middle" transform="rotate(-90)")svg");
}

/// Returns the polyline's points, omitting each that is within half a pixel of the previous one.
std::string format_points(const Series& series, const Axis& x_axis, const Axis& y_axis) {
  std::string points;
  std::pair previous(-1.0, -1.0);
  for (size_t i = 0; i < series.x.size(); ++i) {
    const std::pair point(x_axis(series.x[i]), y_axis(series.y[i]));
    if (std::hypot(point.first - previous.first, point.second - previous.second) < 0.5) continue;
    points += fmt::format("{:.1f},{:.1f} ", point.first, point.second);
    previous = point;
  }
  return points;
}

std::string render_svg(const Plot& plot) {
  std::vector<double> x_values;
  std::vector<double> y_values = {0};
  for (const Series& series : plot.series) {
    x_values.insert(x_values.end(), series.x.begin(), series.x.end());
    y_values.insert(y_values.end(), series.y.begin(), series.y.end());
  }
  if (plot.threshold || x_values.empty()) x_values.push_back(plot.threshold.value_or(0));
  const Axis x_axis(x_values, kLeft, kRight);
  const Axis y_axis(y_values, kBottom, kTop);
  const auto has_short_name = [](const Series& series) { return series.name.size() <= 22; };
  const size_t column_count = std::ranges::all_of(plot.series, has_short_name) ? 2 : 1;
  const size_t line_count = (plot.series.size() + column_count - 1) / column_count;
  SvgBuilder svg(kWidth, kLegendTop + kLegendLineHeight * static_cast<double>(line_count));
  draw_axes(svg, plot, x_axis, y_axis);
  for (size_t i = 0; const Series& series : plot.series) {
    const std::string points = format_points(series, x_axis, y_axis);
    const std::string_view color = get_palette_color(i);
    if (plot.is_filled && !points.empty()) {
      svg.add_element(
          R"(<polygon points="{0:.1f},{1:.1f} {2}{3:.1f},{1:.1f}" fill="{4}" opacity="0.2"/>)",
          x_axis(series.x.front()), y_axis(0), points, x_axis(series.x.back()), color);
    }
    for (size_t k = 0; k < series.x.size() && (series.has_markers || series.x.size() == 1); ++k) {
      svg.add_element(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"/>)", x_axis(series.x[k]),
                      y_axis(series.y[k]), color);
    }
    svg.add_element(R"(<polyline points="{}" {}/>)", points, format_stroke(i));
    const size_t column_index = i / line_count;
    const double left = 24 + 178 * static_cast<double>(column_index);
    const double top = kLegendTop + kLegendLineHeight * static_cast<double>(i % line_count);
    svg.add_element(R"(<path d="M{} {}h22" {}/>)", left, top - 4, format_stroke(i++));
    svg.add_text(left + 27, top, series.name, R"(font-size="11")", 52);
  }
  if (plot.threshold) {
    const double threshold_x = x_axis(*plot.threshold);
    svg.add_element(R"(<path d="M{:.1f} {}V{}" stroke="#1d2433" stroke-dasharray="4 3"/>)",
                    threshold_x, kTop, kBottom);
    svg.add_text(threshold_x + (threshold_x > kRight - 70 ? -62 : 5), kTop + 14, "threshold");
  }
  return svg.to_string();
}

std::string format_csv(const Plot& plot) {
  io::CsvWriter csv;
  (csv << "series" << plot.x_label << plot.y_label).end_row();
  for (const Series& series : plot.series) {
    for (size_t i = 0; i < series.x.size(); ++i) {
      (csv << series.name << series.x[i] << series.y[i]).end_row();
    }
  }
  if (plot.threshold) (csv << "threshold" << *plot.threshold << "").end_row();
  return csv.release_text();
}

}  // namespace

Figure Plot::to_figure() const { return {name, render_svg(*this), format_csv(*this)}; }

}  // namespace osgar::report
