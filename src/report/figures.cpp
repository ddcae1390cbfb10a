#include "report/figures.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "io/csv_table.h"
#include "osgar/data/boxes.h"
#include "report/svg.h"

namespace osgar::report {
namespace {

std::string encode_base64(std::string_view bytes) {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t offset = 0; offset < bytes.size(); offset += 3) {
    uint32_t bits = 0;
    for (size_t i = offset; i < offset + 3; ++i) {
      bits = bits << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0);
    }
    for (size_t i = 0; i < 4; ++i) {
      text += offset + i <= bytes.size() ? kAlphabet[bits >> (18 - 6 * i) & 63] : '=';
    }
  }
  return text;
}

/// Returns the density of `scores`, which are sorted, on [low, high].
Series estimate_density(std::string name, std::span<const double> scores, double low, double high) {
  constexpr int kStepCount = 200;
  const double step = (high - low) / kStepCount;
  const auto score_count = static_cast<double>(scores.size());
  // The bandwidth follows Silverman's rule, bounded below by the grid resolution.
  const double iqr = metrics::compute_nearest_quantile(scores, 0.75) -
                     metrics::compute_nearest_quantile(scores, 0.25);
  const double bandwidth = std::max(0.67 * iqr * std::pow(score_count, -0.2), 1.5 * step);
  Series series{{}, std::move(name)};
  for (int i = 0; i <= kStepCount; ++i) {
    const double x = series.x.emplace_back(low + i * step);
    double sum = 0;
    for (const double score : scores) sum += std::exp(-0.5 * std::pow((x - score) / bandwidth, 2));
    series.y.push_back(sum / (score_count * bandwidth * std::sqrt(2 * std::numbers::pi)));
  }
  return series;
}

}  // namespace

std::array<Figure, 2> make_ranking_figures(
    const std::function<std::vector<Series>(CurveFunction)>& make_series,
    const std::string& name_suffix) {
  const Plot roc_plot{"roc" + name_suffix, "ROC", "known clips rejected", "unknown clips rejected",
                      make_series(metrics::compute_roc_curve)};
  const Plot precision_recall_plot{"precision_recall" + name_suffix,
                                   "Precision and recall of unknown clips", "recall", "precision",
                                   make_series(metrics::compute_precision_recall_curve)};
  return {roc_plot.to_figure(), precision_recall_plot.to_figure()};
}

Plot make_density_plot(metrics::ClipSpan clips, double threshold) {
  std::map<std::string, std::vector<double>> scores_by_series;
  for (const metrics::EvaluatedClip& clip : clips) {
    scores_by_series[clip.is_known ? "known" : "unknown"].push_back(clip.score);
  }
  double low = threshold;
  double high = threshold;
  for (auto& [name, scores] : scores_by_series) {
    std::ranges::sort(scores);
    low = std::min(low, metrics::compute_nearest_quantile(scores, 0.01));  // excludes outliers
    high = std::max(high, metrics::compute_nearest_quantile(scores, 0.99));
  }
  const double margin = std::max((high - low) / 12, 1e-6 * std::abs(high) + 1e-30);
  Plot plot{"densities", "Scores", "score", "density", {}, /*is_filled=*/true, threshold};
  for (const auto& [name, scores] : scores_by_series) {
    plot.series.push_back(estimate_density(name, scores, low - margin, high + margin));
  }
  return plot;
}

Plot make_training_plot(const std::filesystem::path& history_path, const std::string& column_name) {
  constexpr std::string_view kHeldOutPrefix = "held_out_";
  const bool is_held_out = column_name.starts_with(kHeldOutPrefix);
  const std::string label = column_name.substr(is_held_out ? kHeldOutPrefix.size() : 0);
  Plot plot{column_name, (is_held_out ? "Held-out " : "Training ") + label, "epoch", label};
  if (!std::filesystem::exists(history_path)) return plot;
  const io::CsvTable table(history_path, std::array<std::string, 1>{"epoch"});
  for (const io::CsvRow& row : table.get_rows()) {
    const std::optional<double> value = table.get_number(row, column_name);
    if (!value) continue;
    std::string name = label;
    if (const std::optional<double> index = table.get_number(row, "network")) {
      // Calibration networks are listed only after a single member.
      name = table.get_number(row, "calibration") == 1
                 ? fmt::format("calibration network {:g}", *index)
                 : fmt::format("network {:g}", *index + 1);
    }
    if (plot.series.empty() || plot.series.back().name != name) plot.series.push_back({{}, name});
    plot.series.back().x.push_back(table.get_number(row, "epoch").value_or(0));
    plot.series.back().y.push_back(*value);
  }
  return plot;
}

Figure make_confusion_figure(const EvaluationResults& results) {
  constexpr double kCellSize = 34;
  constexpr double kLeft = 124;
  constexpr double kTop = 30;
  std::vector column_names(results.class_names.begin(),
                           results.class_names.begin() + results.known_class_count);
  column_names.emplace_back("unknown");
  const double width = kCellSize * static_cast<double>(column_names.size());
  const double height = kCellSize * static_cast<double>(results.class_names.size());
  SvgBuilder svg(std::max(kLeft + width + 10, 380.0), kTop + height + 100);
  svg.add_text(10, 18, "Clips by label (rows) and prediction",
               R"(font-size="14" font-weight="bold")");
  io::CsvWriter csv;
  csv << "label";
  for (double left = kLeft; const std::string& name : column_names) {
    svg.add_text(0, 0, name,
                 fmt::format(R"svg(text-anchor="end" transform="translate({} {}) rotate(-45)")svg",
                             left + 21, kTop + height + 12),
                 16);
    left += kCellSize;
    csv << name;
  }
  csv.end_row();
  for (size_t label = 0; label < results.class_names.size(); ++label) {
    const metrics::ClassMetrics& class_metrics = results.summary.class_metrics[label];
    const size_t correct_column = std::min(label, column_names.size() - 1);
    const bool is_known = correct_column + 1 < column_names.size();
    const double top = kTop + kCellSize * static_cast<double>(label);
    svg.add_text(kLeft - 6, top + 21, results.class_names[label],
                 is_known ? R"(text-anchor="end")" : R"(text-anchor="end" font-style="italic")",
                 16);
    csv << results.class_names[label];
    for (size_t c = 0; c < column_names.size(); ++c) {
      const int64_t clip_count = class_metrics.confusion_row[c];
      csv << clip_count;
      if (clip_count == 0) continue;
      const double left = kLeft + kCellSize * static_cast<double>(c);
      const double opacity =
          0.08 + 0.92 * metrics::divide_counts(clip_count, class_metrics.clip_count);
      svg.add_element(
          R"(<rect x="{0}" y="{1}" width="{2}" height="{2}" fill="{3}" opacity="{4:.2f}"/>)", left,
          top, kCellSize, get_palette_color(c == correct_column ? 0 : 1), opacity);
      svg.add_text(
          left + kCellSize / 2, top + 21, fmt::to_string(clip_count),
          opacity > 0.6 ? R"(text-anchor="middle" fill="white")" : R"(text-anchor="middle")");
    }
    csv.end_row();
  }
  const double known_size = width - kCellSize;
  svg.add_element(
      R"(<path d="M{0} {1}h{2}v{3}h-{2}zm{4} 0v{3}M{0} {5}h{2}" fill="none" stroke="#99a"/>)",
      kLeft, kTop, width, height, known_size, kTop + known_size);
  return {"confusion", svg.to_string(), csv.release_text(),
          "Unknown classes are in italics. The last column has the rejected clips."};
}

std::string render_clip_preview(const ClipPreview& preview, const data::Layout& layout) {
  constexpr float kWidth = 380;
  constexpr float kHeight = 200;
  const data::Clip& clip = preview.clip;
  const data::Box view_box = preview.jpeg_bytes.empty() ? data::compute_padded_box(clip)
                                                        : data::Box{0, 0, clip.width, clip.height};
  const float scale = std::min(kWidth / view_box.get_width(), kHeight / view_box.get_height());
  const float center_x = (view_box.left + view_box.right) / 2;
  const float center_y = (view_box.top + view_box.bottom) / 2;
  const auto map_x = [&](float x) { return kWidth / 2 + scale * (x - center_x); };
  const auto map_y = [&](float y) { return kHeight / 2 + scale * (y - center_y); };

  SvgBuilder svg(kWidth, kHeight);
  svg.add_element(R"(<rect width="100%" height="100%" fill="#f4f6f9"/>)");
  if (!preview.jpeg_bytes.empty()) {
    svg.add_element(
        R"(<image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" href="data:image/jpeg;base64,{}"/>)",
        map_x(0), map_y(0), scale * clip.width, scale * clip.height,
        encode_base64(preview.jpeg_bytes));
  }
  for (size_t n = 0; n < clip.people.size(); ++n) {
    const data::TrackView track(clip.people[n].keypoints, layout.size());
    const int64_t frame_count = track.get_frame_count();
    for (const int64_t t : {int64_t{0}, frame_count - 1, frame_count / 2}) {
      const std::span<const data::Point2f> pose = track[t];
      const auto format_point = [&](int64_t joint_index) {
        return fmt::format("{:.1f} {:.1f}", map_x(pose[joint_index].x), map_y(pose[joint_index].y));
      };
      std::string path_data;
      for (const auto& [joint_a, joint_b] : layout.bones) {
        if (pose[joint_a].is_missing() || pose[joint_b].is_missing()) continue;
        path_data += fmt::format("M{}L{}", format_point(joint_a), format_point(joint_b));
      }
      for (int64_t joint = 0; layout.bones.empty() && joint < layout.size(); ++joint) {
        if (!pose[joint].is_missing()) path_data += fmt::format("M{}h1", format_point(joint));
      }
      svg.add_element(
          R"(<path d="{}" stroke="{}" stroke-width="1.5" stroke-linecap="round" opacity="{}"/>)",
          path_data, get_palette_color(n), t == frame_count / 2 ? 1 : 0.2);
    }
  }
  return svg.to_string();
}

}  // namespace osgar::report
