#include "compare/comparison.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/output_guard.h"
#include "compare/pairing.h"
#include "osgar/base/error.h"

namespace osgar::compare {
namespace fs = std::filesystem;
namespace {

using metrics::Metric;

/// Holds the runs of one side in the form that the metrics take.
struct ComparisonSide {
  std::deque<sweep::IndexedClips> runs;  // a deque keeps the views of `splits` valid
  std::vector<metrics::SplitRuns> splits;

  void add_split(std::span<const ComparedRun> split_runs) {
    splits.emplace_back();
    for (const ComparedRun& run : split_runs) {
      splits.back().push_back(runs.emplace_back(sweep::index_clips(run.rows)).get_view());
    }
  }
};

/// Adds a warning to a score file whose scores rank known clips above unknown ones.
void check_score_direction(ComparedRun& run) {
  if (!run.is_score_file() || !run.has_column("score")) return;
  const sweep::IndexedClips indexed = sweep::index_clips(run.rows);
  const auto auroc =
      metrics::get_metric("auroc").compute_value(indexed.clips, indexed.known_class_count);
  if (auroc.value_or(1) >= 0.5) return;
  run.warnings.push_back(
      {"inverted_scores",
       "AUROC is below 50%. If a higher score means a known clip, negate the column score."});
}

std::vector<ComparedRun> read_side(std::span<const fs::path> paths) {
  std::vector<ComparedRun> runs;
  std::set<fs::path> canonical_paths;
  for (const fs::path& path : paths) {
    runs.push_back(read_compared_run(path));
    const fs::path scores_path = fs::is_directory(path) ? path / outputs::kScoresFile : path;
    if (canonical_paths.insert(fs::weakly_canonical(scores_path)).second) continue;
    throw_file_error(path, "is on one side twice, so it would count as two seeds. Pass it once.");
  }
  return runs;
}

/// Returns why `runs` cannot provide `metric`, or an empty string if they can.
std::string explain_missing_input(const Metric& metric, std::span<const ComparedRun* const> runs) {
  const auto& [score, prediction, confidence, rejection] = metric.inputs;
  const std::pair<bool, std::string_view> requirements[] = {{score, "score"},
                                                            {prediction, "predicted"},
                                                            {prediction, "label"},
                                                            {confidence, "confidence"},
                                                            {rejection, "rejected"}};
  for (const auto& [is_required, column] : requirements) {
    for (const ComparedRun* run : runs) {
      if (!is_required || run->has_column(column)) continue;
      return fmt::format("{} has no {}column {}", run->path.string(),
                         column == "label" ? "complete " : "", column);
    }
  }
  return "";
}

size_t count_videos(std::span<const PairedSplit> splits) {
  std::set<std::string_view> video_names;
  for (const PairedSplit& split : splits) {
    if (!split.runs.front().has_column("video")) return 0;
    for (const sweep::ClipScore& row : split.runs.front().rows) video_names.insert(row.video_name);
  }
  return video_names.size();
}

std::string describe_coverage(const RunComparison& comparison) {
  if (comparison.video_count == 0) {
    return "Intervals and p-values require the column video, since clips of one video are "
           "correlated. If the clips are independent, copy the column clip.";
  }
  const bool has_repeated_runs =
      comparison.run_count + comparison.baseline_run_count > 2 * comparison.split_count;
  const char* seed_coverage =
      comparison.covers_seeds ? " and of training seeds"
      : has_repeated_runs ? ", and of training seeds only where a side has several runs of a split"
                          : ", but not of training seeds: that requires several runs a side";
  return fmt::format(
      "Intervals and p-values cover the sampling of evaluated videos{}. They do not cover the "
      "choice "
      "of unknown classes, and are not corrected for multiple comparisons.",
      seed_coverage);
}

void add_metrics(std::span<const PairedSplit> splits, std::span<const ComparedRun* const> runs,
                 RunComparison& comparison) {
  ComparisonSide side;
  ComparisonSide baseline_side;
  for (const PairedSplit& split : splits) {
    side.add_split(split.runs);
    baseline_side.add_split(split.baseline_runs);
  }
  std::map<std::string, std::vector<std::string_view>> metrics_by_note;
  for (const Metric& metric : metrics::get_all_metrics()) {
    if (const std::string reason = explain_missing_input(metric, runs); !reason.empty()) {
      metrics_by_note["Omitted, since " + reason].push_back(metric.name);
      continue;
    }
    const auto mean = metrics::estimate_mean(metric, side.splits);
    const auto difference = metrics::estimate_difference(metric, side.splits, baseline_side.splits);
    if (!mean || !difference) {
      metrics_by_note["Omitted, since a split has no known or no unknown clips"].push_back(
          metric.name);
      continue;
    }
    comparison.metrics.push_back(
        {&metric, mean->value, mean->value - difference->value, *difference});
    if (difference->interval || comparison.video_count == 0) continue;
    metrics_by_note["No interval, since too few videos have known or unknown clips"].push_back(
        metric.name);
  }
  for (const auto& [note, names] : metrics_by_note) {
    comparison.notes.push_back(fmt::format("{}: {}.", note, fmt::join(names, ", ")));
  }
}

void add_warnings(const ComparedRun& run, std::vector<RunWarning>& warnings) {
  for (const Warning& warning : run.warnings) {
    const auto entry = std::ranges::find(warnings, warning, &RunWarning::warning);
    RunWarning& run_warning =
        entry != warnings.end() ? *entry : warnings.emplace_back(RunWarning{warning});
    run_warning.run_paths.push_back(run.path.string());
  }
}

}  // namespace

RunComparison compare_runs(const CompareRequest& request) {
  std::vector<ComparedRun> first_side = read_side(request.run_paths);
  std::vector<PairedSplit> splits =
      pair_runs(std::move(first_side), read_side(request.baseline_paths));
  RunComparison comparison{.run_count = request.run_paths.size(),
                           .baseline_run_count = request.baseline_paths.size(),
                           .split_count = splits.size(),
                           .video_count = count_videos(splits)};
  std::vector<const ComparedRun*> runs;
  for (PairedSplit& split : splits) {
    for (std::vector<ComparedRun>* split_runs : {&split.runs, &split.baseline_runs}) {
      comparison.covers_seeds &= split_runs->size() > 1;
      for (ComparedRun& run : *split_runs) {
        check_score_direction(run);
        add_warnings(run, comparison.warnings);
        runs.push_back(&run);
      }
    }
  }
  comparison.notes.push_back(describe_coverage(comparison));
  add_metrics(splits, runs, comparison);
  return comparison;
}

}  // namespace osgar::compare
