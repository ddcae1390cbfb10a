#include "report/run_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "report/curves.h"
#include "report/video_table.h"

namespace osgar::report {
namespace {

using metrics::EvaluatedClip;

constexpr size_t kExamplesPerCategory = 3;

struct ErrorCategory {
  std::string_view title;
  bool (*contains_clip)(const EvaluatedClip&);
  double (*get_sort_key)(const EvaluatedClip&);
};

constexpr ErrorCategory kErrorCategories[] = {
    {"Accepted unknown clips, by ascending score",
     [](const EvaluatedClip& clip) { return !clip.is_known && !clip.is_rejected; },
     [](const EvaluatedClip& clip) { return -clip.score; }},
    {"Rejected known clips, by descending score",
     [](const EvaluatedClip& clip) { return clip.is_known && clip.is_rejected; },
     [](const EvaluatedClip& clip) { return clip.score; }},
    {"Misclassified known clips, by descending confidence",
     [](const EvaluatedClip& clip) {
       return clip.is_known && !clip.is_rejected && clip.predicted_class != clip.label;
     },
     [](const EvaluatedClip& clip) { return clip.confidence; }},
};

void add_error_examples(HtmlPage& page, const RunReport& report, const ErrorCategory& category) {
  const EvaluationResults& results = report.results;
  std::vector<size_t> clip_indices;
  for (size_t i = 0; i < results.clips.size(); ++i) {
    if (category.contains_clip(results.clips[i])) clip_indices.push_back(i);
  }
  std::ranges::stable_sort(clip_indices, std::greater(),
                           [&](size_t i) { return category.get_sort_key(results.clips[i]); });
  page.add_paragraph(fmt::format("{}: {} in total.", category.title, clip_indices.size()));
  std::set<int> shown_videos;  // clips of one video are often near-duplicates
  std::vector<Figure> figures;
  for (const size_t i : clip_indices) {
    const EvaluatedClip& clip = results.clips[i];
    if (figures.size() == kExamplesPerCategory) break;
    if (!shown_videos.insert(clip.video_index).second) continue;
    figures.push_back({.svg = render_clip_preview(report.make_preview(i), report.layout)});
    figures.back().caption =
        fmt::format("{} is {}. Top class: {} ({}%). Score {:.4g}.", results.clip_ids[i],
                    results.class_names[clip.label], results.class_names[clip.predicted_class],
                    format_percent(clip.confidence), clip.score);
  }
  page.add_figures(figures);
}

void add_score_comparison(HtmlPage& page, const RunReport& report) {
  page.add_heading("Comparison of OOD scores");
  Table table = make_score_table(report.results, report.score_rows);
  const std::vector<std::string_view> notes = split_text(report.skipped_score_notes, "\n");
  for (const std::string_view note : notes) table.notes.emplace_back(note);
  page.add_tables({&table, 1});
  if (!metrics::has_known_and_unknown(report.results.clips)) return;
  const auto make_series = [&](CurveFunction compute_curve) {
    std::vector<Series> series;
    for (const ScoreRow& row : report.score_rows) {
      series.push_back({compute_curve(row.rescore_clips(report.results.clips)), row.name});
    }
    return series;
  };
  page.add_figures(make_ranking_figures(make_series, "_by_score"));
}

}  // namespace

HtmlPage make_run_page(const RunReport& report) {
  const EvaluationResults& results = report.results;
  HtmlPage page(report.title);
  for (const std::string& line : format_summary_lines(results)) page.add_paragraph(line);
  for (const std::string& line : format_warning_lines(results)) page.add_warning(line);
  page.add_tables(make_results_tables(results));

  page.add_heading("Unknown-class detection");
  std::vector<Figure> figures = {make_density_plot(results.clips, results.threshold).to_figure()};
  if (metrics::has_known_and_unknown(results.clips)) {
    const auto ranking_figures = make_ranking_figures([&](CurveFunction compute_curve) {
      return std::vector{Series{compute_curve(results.clips), results.score_name}};
    });
    figures.insert(figures.end(), ranking_figures.begin(), ranking_figures.end());
    figures.push_back(make_oscr_plot(results.clips, results.known_class_count).to_figure());
  }
  if (!results.unknown_datasets.empty()) {
    Plot plot{"roc_unknown_data", "ROC against other datasets", "known clips rejected",
              "unknown clips rejected"};
    for (const UnknownDatasetResults& dataset : results.unknown_datasets)
      plot.series.push_back({dataset.roc_curve, dataset.name});
    figures.push_back(plot.to_figure());
  }
  page.add_figures(figures);

  page.add_heading("Classification and training");
  figures = {make_confusion_figure(results), make_reliability_plot(results.clips).to_figure(),
             make_training_plot(report.history_path, "loss").to_figure(),
             make_training_plot(report.history_path, "accuracy").to_figure()};
  for (const char* column_name : {"held_out_loss", "held_out_accuracy"}) {
    const Plot plot = make_training_plot(report.history_path, column_name);
    if (!plot.series.empty()) figures.push_back(plot.to_figure());
  }
  page.add_figures(figures);
  add_score_comparison(page, report);
  page.add_heading("Results by video");
  page.add_tables(std::array{make_video_table(results)});
  page.add_heading("Largest errors, at most one per video");
  for (const ErrorCategory& category : kErrorCategories) add_error_examples(page, report, category);
  return page;
}

}  // namespace osgar::report
