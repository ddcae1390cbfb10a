#include "sweep/page.h"

#include <algorithm>
#include <numeric>

#include "base/log.h"
#include "base/output_guard.h"
#include "osgar/base/error.h"
#include "report/figures.h"

namespace osgar::sweep {
namespace {

using RowPointers = std::vector<const SweepRowResult*>;

std::vector<report::Series> compute_row_curves(const RowPointers& rows,
                                               report::CurveFunction compute_curve) {
  std::vector<report::Series> mean_curves;
  for (const SweepRowResult* row : rows) {
    std::vector<metrics::Curve> curves;
    for (const StoredRun* run : row->get_finished_runs()) {
      if (metrics::has_known_and_unknown(run->clips)) curves.push_back(compute_curve(run->clips));
    }
    if (!curves.empty()) mean_curves.push_back({metrics::compute_mean_curve(curves), row->name});
  }
  return mean_curves;
}

const SweepRunResult& find_first_finished_run(const SweepRowResult& row) {
  return *std::ranges::find_if(row.runs, [](const auto& run) { return run.result.has_value(); });
}

/// Identifies the base of a group of plots. Both fields are empty if the sweep has one base.
struct BaseLabels {
  std::string heading_prefix = {};
  std::string file_suffix = {};
};

/// Plots each row's mean AUROC over the runs at each level of openness.
report::Figure make_openness_figure(const RowPointers& rows, const BaseLabels& labels) {
  report::Plot plot{"openness" + labels.file_suffix, "AUROC by openness", "openness (%)",
                    "AUROC (%)"};
  for (const SweepRowResult* row : rows) {
    std::map<double, std::vector<double>> values_by_openness;
    for (const StoredRun* run : row->get_finished_runs()) {
      const auto value =
          metrics::get_metric("auroc").compute_value(run->clips, run->known_class_count);
      if (value) values_by_openness[100 * compute_openness(*run)].push_back(100 * *value);
    }
    report::Series series{{}, row->name, /*has_markers=*/true};
    for (const auto& [openness, values] : values_by_openness) {
      series.x.push_back(openness);
      series.y.push_back(std::reduce(values.begin(), values.end()) /
                         static_cast<double>(values.size()));
    }
    plot.series.push_back(series);
  }
  report::Figure figure = plot.to_figure();
  figure.caption =
      "Openness is 1 − √(2K / (2K + U)), for K known and U unknown classes. A point is the mean "
      "over "
      "seeds and over the class splits with that openness.";
  return figure;
}

report::Figure make_training_figure(const RowPointers& rows,
                                    const std::filesystem::path& runs_directory,
                                    const std::string& column_name, const BaseLabels& labels) {
  report::Plot plot{column_name + labels.file_suffix, "Training " + column_name, "epoch",
                    column_name};
  for (const SweepRowResult* row : rows) {
    const auto directory = runs_directory / find_first_finished_run(*row).directory_name;
    std::vector<report::Series> curves;
    try {
      curves = report::make_training_plot(directory / outputs::kHistoryFile, column_name).series;
    } catch (const UserError& error) {
      log::warn("a training curve is omitted: {}", error.what());
    }
    plot.series.push_back(curves.empty() ? report::Series() : curves.front());
    plot.series.back().name = row->name;
  }
  return plot.to_figure();
}

report::Figure make_row_density_figure(const SweepRowResult& row, const std::string& file_stem) {
  const StoredRun& run = *find_first_finished_run(row).result;  // NOLINT(*-optional-access)
  report::Plot plot = report::make_density_plot(run.clips, run.threshold);
  if (row.skips_calibration) plot.threshold.reset();
  plot.name = file_stem;
  plot.title = row.name;
  return plot.to_figure();
}

void add_base_plots(report::HtmlPage& page, const SweepComparison& comparison, size_t base_index,
                    const std::filesystem::path& runs_directory) {
  constexpr size_t kStyleCount = 28;  // each plotted row needs a distinct line style
  BaseLabels labels;
  if (comparison.base_titles.size() > 1)
    labels = {comparison.base_titles[base_index] + ": ", fmt::format("_base{}", base_index + 1)};
  const std::span<const SweepRowResult> base_rows = comparison.get_base_rows(base_index);
  RowPointers rows;
  for (const SweepRowResult& row : base_rows) {
    if (!row.get_finished_runs().empty()) rows.push_back(&row);
  }
  if (rows.empty()) return;
  if (rows.size() > kStyleCount) {
    page.add_warning(
        fmt::format("The plots show the first {} of {} rows.", kStyleCount, rows.size()));
    rows.resize(kStyleCount);
  }
  if (!compute_row_curves(rows, metrics::compute_roc_curve).empty()) {
    page.add_heading(labels.heading_prefix +
                     "Unknown-class detection, averaged over each row's runs");
    const auto ranking_figures =
        report::make_ranking_figures(std::bind_front(compute_row_curves, rows), labels.file_suffix);
    std::vector figures(ranking_figures.begin(), ranking_figures.end());
    if (comparison.has_class_splits) figures.push_back(make_openness_figure(rows, labels));
    page.add_figures(figures);
  }
  page.add_heading(labels.heading_prefix + "Training, in each row's first run");
  page.add_figures(std::array{make_training_figure(rows, runs_directory, "loss", labels),
                              make_training_figure(rows, runs_directory, "accuracy", labels)});

  page.add_heading(labels.heading_prefix + "Scores, in each row's first run");
  std::vector<report::Figure> density_figures;
  for (const SweepRowResult* row : rows) {
    density_figures.push_back(make_row_density_figure(
        *row, fmt::format("densities_row{}{}", row - base_rows.data() + 1, labels.file_suffix)));
  }
  page.add_figures(density_figures);
}

}  // namespace

report::HtmlPage make_sweep_page(const SweepComparison& comparison, const SweepTables& tables,
                                 const std::filesystem::path& runs_directory) {
  report::HtmlPage page(comparison.caption);
  page.add_tables(tables.tables);
  for (size_t i = 0; i < comparison.base_titles.size(); ++i)
    add_base_plots(page, comparison, i, runs_directory);
  page.add_paragraph(
      "runs.csv lists the run directories. Each has its own report.html, with the confusion matrix "
      "and the largest errors.");
  if (std::ranges::any_of(comparison.rows, &SweepRowResult::skips_calibration)) {
    page.add_paragraph(
        "No metric of this sweep uses the rejection threshold, so the runs that the CSV files mark "
        "calibration_skipped have train.calibration_networks=0. Do not report their "
        "known_accepted, unknown_rejected or open_macro_f1.");
  }
  return page;
}

}  // namespace osgar::sweep
