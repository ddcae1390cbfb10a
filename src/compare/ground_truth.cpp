#include "compare/ground_truth.h"

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "osgar/base/error.h"

namespace osgar::compare {
namespace {

using RunSpan = std::span<ComparedRun* const>;

/// Throws UserError unless clips that share a video in `run` also share one in `other_run`. The
/// names may differ, since a spreadsheet saves video 01 as 1.
void check_videos_nested(const ComparedRun& run, const ComparedRun& other_run) {
  std::map<std::string_view, size_t> first_rows;
  for (size_t i = 0; i < run.rows.size(); ++i) {
    const size_t first = first_rows.try_emplace(run.rows[i].video_name, i).first->second;
    if (other_run.rows[i].video_name == other_run.rows[first].video_name) continue;
    throw_user_error(
        "clips {} and {} are in one video in {}, but in videos {} and {} in {}. Correct the column "
        "video, or remove it from the score file.",
        quote_text(run.rows[first].clip_id), quote_text(run.rows[i].clip_id), run.path.string(),
        quote_text(other_run.rows[first].video_name), quote_text(other_run.rows[i].video_name),
        other_run.path.string());
  }
}

void unify_videos(RunSpan runs) {
  const auto source =
      std::ranges::find_if(runs, [](auto* run) { return run->has_column("video"); });
  if (source == runs.end()) return;
  for (ComparedRun* run : runs) {
    if (run->has_column("video")) {
      check_videos_nested(*run, **source);
      check_videos_nested(**source, *run);
    }
    for (size_t i = 0; i < run->rows.size(); ++i) {
      run->rows[i].video_name = (*source)->rows[i].video_name;
    }
    run->missing_columns.erase("video");
  }
}

bool has_class_name(const sweep::ClipScore& row) {
  if (row.label.empty()) return false;
  return row.is_known || (row.label != "-1" && normalize_name(row.label) != "unknown");
}

/// Returns the first label of row `index` among `runs`, or an empty string if there is none.
std::string find_common_label(RunSpan runs, size_t index) {
  const ComparedRun* source = nullptr;
  for (const ComparedRun* run : runs) {
    const sweep::ClipScore& row = run->rows[index];
    if (!has_class_name(row)) continue;
    if (!source) source = run;
    const std::string& label = source->rows[index].label;
    if (row.label == label || normalize_name(row.label) == normalize_name(label)) continue;
    throw_user_error(
        "clip {} has label {} in {}, but {} in {}. Evaluate both sides on the same labels, by "
        "name.",
        quote_text(row.clip_id), quote_text(label), source->path.string(), quote_text(row.label),
        run->path.string());
  }
  return source ? source->rows[index].label : "";
}

void unify_labels(RunSpan runs) {
  bool has_all_labels = true;
  for (size_t i = 0; i < runs.front()->rows.size(); ++i) {
    const std::string label = find_common_label(runs, i);
    has_all_labels &= !label.empty() || !runs.front()->rows[i].is_known;
    for (ComparedRun* run : runs) run->rows[i].label = label;
  }
  for (ComparedRun* run : runs) {
    run->missing_columns.erase("label");
    if (!has_all_labels) run->missing_columns.insert("label");
  }
}

void normalize_class_names(ComparedRun& run) {
  for (sweep::ClipScore& row : run.rows) {
    row.label = normalize_name(row.label);
    row.predicted_class = normalize_name(row.predicted_class);
  }
}

/// Checks that a score file, whose class names are normalized, predicts known classes.
/// `known_class_names` is empty if only the labels identify them.
void check_predictions(ComparedRun& run, std::span<const std::string> known_class_names) {
  std::set<std::string> known_classes;
  for (const std::string& name : known_class_names) known_classes.insert(normalize_name(name));
  for (const sweep::ClipScore& row : run.rows) {
    if (row.is_known) known_classes.insert(row.label);
  }
  if (!run.has_column("predicted") || !run.has_column("label")) return;
  const auto invalid_row = std::ranges::find_if(
      run.rows, [&](const auto& row) { return !known_classes.contains(row.predicted_class); });
  if (invalid_row == run.rows.end()) return;
  const std::string problem =
      fmt::format("predicted is {} for clip {}", quote_text(invalid_row->predicted_class),
                  quote_text(invalid_row->clip_id));
  if (!known_class_names.empty()) {
    throw_file_error(run.path, "{}, but must name a known class, even for a rejected clip. {}",
                     problem, format_choices(invalid_row->predicted_class, known_class_names));
  }
  run.warnings.push_back(
      {"unmatched_prediction",
       problem + ", but no known clip has that label. Such predictions count as errors."});
}

}  // namespace

void unify_ground_truth(std::vector<ComparedRun*> runs) {
  // The first run with a value is its source, and run directories have the dataset's own names.
  std::ranges::stable_sort(runs, {}, &ComparedRun::is_score_file);
  unify_videos(runs);
  unify_labels(runs);
  for (ComparedRun* run : runs) {
    normalize_class_names(*run);
    if (run->is_score_file()) check_predictions(*run, runs.front()->known_class_names);
  }
}

}  // namespace osgar::compare
