#include "compare/compared_run.h"

#include <algorithm>
#include <array>

#include "base/output_guard.h"
#include "base/strings.h"
#include "io/csv_table.h"
#include "osgar/base/filesystem.h"
#include "sweep/stored_run.h"

namespace osgar::compare {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kOptionalColumns[] = {"video", "label",      "known",   "predicted",
                                                 "score", "confidence", "rejected"};

/// Returns false for an empty cell.
bool read_boolean(const io::CsvTable& table, const io::CsvRow& row, std::string_view column) {
  static const std::set<std::string> kFalseSpellings = {"", "0", "0.0", "0,0", "false", "no"};
  static const std::set<std::string> kTrueSpellings = {"1", "1.0", "1,0", "true", "yes"};
  const std::string text = table.get_text(row, column);
  const std::string spelling = normalize_name(text);
  if (kFalseSpellings.contains(spelling)) return false;
  if (kTrueSpellings.contains(spelling)) return true;
  table.throw_row_error(
      row, fmt::format("{} is {}, but must be 1, 0, true or false.", column, quote_text(text)));
}

sweep::ClipScore read_clip_score(const io::CsvTable& table, const io::CsvRow& row) {
  sweep::ClipScore clip{.clip_id = table.get_text(row, "clip"),
                        .video_name = table.get_text(row, "video"),
                        .label = table.get_text(row, "label"),
                        .is_known = read_boolean(table, row, "known"),
                        .predicted_class = table.get_text(row, "predicted"),
                        .confidence = table.get_number(row, "confidence").value_or(0),
                        .score = table.get_number(row, "score").value_or(0),
                        .is_rejected = read_boolean(table, row, "rejected")};
  if (clip.clip_id.empty()) table.throw_row_error(row, "has no clip. Set it, or remove the row.");
  if (clip.confidence < 0 || clip.confidence > 1 + 1e-6) {
    table.throw_row_error(
        row, fmt::format("confidence is {}, but must be a probability, 0 to 1.", clip.confidence));
  }
  return clip;
}

/// Returns the columns that have no value. Throws UserError for one that is partly empty.
std::set<std::string_view> find_missing_columns(const io::CsvTable& table) {
  std::set<std::string_view> missing_columns;
  for (const std::string_view column : kOptionalColumns) {
    const auto is_empty = [&](const io::CsvRow& row) {
      return table.get_text(row, column).empty();
    };
    const auto empty_row = std::ranges::find_if(table.get_rows(), is_empty);
    if (std::ranges::all_of(table.get_rows(), is_empty)) {
      missing_columns.insert(column);
    } else if (empty_row != table.get_rows().end() && column != "label") {
      table.throw_row_error(
          *empty_row,
          fmt::format("{} is empty. Set it in every row, or remove the column.", column));
    }
  }
  return missing_columns;
}

ComparedRun read_score_file(const fs::path& path) {
  const io::CsvTable table(path, std::array<std::string, 1>{"clip"});
  ComparedRun run{path};
  for (const io::CsvRow& row : table.get_rows()) run.rows.push_back(read_clip_score(table, row));
  if (run.rows.empty()) throw_file_error(path, "has no rows below its header.");
  run.missing_columns = find_missing_columns(table);
  if (!run.has_column("score") && !run.has_column("predicted") && !run.has_column("rejected")) {
    throw_file_error(path,
                     "has no column score, predicted or rejected. Name its OOD scores score.");
  }
  return run;
}

ComparedRun read_run_directory(const fs::path& directory) {
  if (!path_exists(directory / outputs::kMetricsFile)) {
    if (path_exists(directory / outputs::kRunRecordFile)) {
      throw_user_error(ErrorCode::kIncompleteRun, "{}: the run has not finished.",
                       directory.string());
    }
    if (path_exists(directory / outputs::kScoresFile)) {
      return read_score_file(directory / outputs::kScoresFile);
    }
    throw_file_error(directory, "has no {}. Pass a run, an evaluation's directory or a score file.",
                     outputs::kScoresFile);
  }
  const sweep::StoredRun stored_run = sweep::read_stored_run(directory);
  ComparedRun run{.path = directory,
                  .rows = sweep::read_stored_scores(directory),
                  .known_class_names = stored_run.known_class_names,
                  .warnings = stored_run.warnings};
  if (stored_run.flags.is_synthetic) {
    run.warnings.push_back(
        {"simulated", "Synthetic data: the metrics do not transfer to real video."});
  }
  return run;
}

}  // namespace

ComparedRun read_compared_run(const fs::path& path) {
  if (!path_exists(path)) throw_file_error(path, "does not exist.");
  ComparedRun run = fs::is_directory(path) ? read_run_directory(path) : read_score_file(path);
  std::ranges::sort(run.rows, {}, &sweep::ClipScore::clip_id);
  const auto duplicate = std::ranges::adjacent_find(run.rows, {}, &sweep::ClipScore::clip_id);
  if (duplicate != run.rows.end()) {
    throw_file_error(run.path,
                     "has clip {} twice. Give each run its own file, with one row per clip.",
                     quote_text(duplicate->clip_id));
  }
  return run;
}

}  // namespace osgar::compare
