#include "sweep/best_config.h"

#include <algorithm>

#include "base/file_io.h"
#include "base/log.h"
#include "base/output_guard.h"
#include "base/strings.h"
#include "sweep/row_summary.h"

namespace osgar::sweep {
namespace {

std::string get_best_config_name(const SweepComparison& comparison, size_t base_index) {
  return comparison.base_titles.size() > 1 ? fmt::format("best-{}.yaml", base_index + 1)
                                           : "best.yaml";
}

const metrics::Metric& get_selection_metric(const SweepComparison& comparison) {
  const auto match = std::ranges::find_if(
      comparison.metrics, [](const auto* metric) { return !has_target_value(*metric); });
  return match != comparison.metrics.end() ? **match : metrics::get_metric("auroc");
}

/// Returns the first of the finished rows with the best mean, or null if there is none yet.
const SweepRowResult* find_best_row(std::span<const SweepRowResult> rows,
                                    const metrics::Metric& metric) {
  const SweepRowResult* best_row = nullptr;
  double best_value = 0;
  for (const SweepRowResult& row : rows) {
    if (get_status(row) == "unfinished") return nullptr;
    const std::optional<metrics::MeanStddev> statistics = row.summarize_seeds(metric);
    if (!statistics || get_status(row) == "failed") continue;
    const double value = metric.higher_is_better ? statistics->mean : -statistics->mean;
    if (best_row != nullptr && value <= best_value) continue;
    best_row = &row;
    best_value = value;
  }
  return best_row;
}

}  // namespace

void check_best_config_paths(const SweepComparison& comparison,
                             const std::filesystem::path& directory) {
  if (!comparison.uses_pseudo_unknowns) return;
  for (size_t i = 0; i < comparison.base_titles.size(); ++i)
    check_output_path(directory / get_best_config_name(comparison, i), OutputKind::kBestConfig);
}

void write_best_configs(const SweepComparison& comparison,
                        const std::vector<std::filesystem::path>& directories) {
  if (!comparison.uses_pseudo_unknowns) return;
  const metrics::Metric& metric = get_selection_metric(comparison);
  for (const auto& directory : directories) check_best_config_paths(comparison, directory);
  for (size_t i = 0; i < comparison.base_titles.size(); ++i) {
    const std::string file_name = get_best_config_name(comparison, i);
    const SweepRowResult* row = find_best_row(comparison.get_base_rows(i), metric);
    if (row == nullptr) {
      log::warn("{} is not updated: runs are unfinished, or no finished row has {}", file_name,
                metric.name);
      continue;
    }
    const std::string summary = fmt::format("the row {} has the best {} on pseudo-unknown classes",
                                            quote_text(row->name), metric.title);
    const std::string text =
        fmt::format("{}{}.\n{}", outputs::kBestConfigMarker, summary, row->test_config_yaml);
    for (const auto& directory : directories) write_file(directory / file_name, text);
    log::info("{}: {}", file_name, summary);
  }
}

}  // namespace osgar::sweep
