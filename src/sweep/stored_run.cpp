#include "sweep/stored_run.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/file_io.h"
#include "base/hash.h"
#include "base/output_guard.h"
#include "base/strings.h"
#include "io/csv.h"
#include "osgar/base/error.h"
#include "report/warning_json.h"

namespace osgar::sweep {
namespace fs = std::filesystem;
namespace {

/// Lists the columns of scores.csv.
enum Column : uint8_t { kClip, kVideo, kLabel, kKnown, kPredicted, kScore, kRejected, kConfidence };

[[noreturn]] void throw_corrupt_file(const fs::path& path, std::string_view reason) {
  throw_user_error("{}: is corrupt ({}). Remove it and repeat the command that wrote it.",
                   path.string(), reason);
}

/// Sets the clips and clip_hash of `run`, whose known_class_names must be set.
void read_evaluated_clips(const fs::path& directory, size_t clip_count, StoredRun& run) {
  const fs::path path = directory / outputs::kScoresFile;
  const std::vector<ClipScore> rows = read_stored_scores(directory);
  if (rows.size() != clip_count) {
    throw_corrupt_file(path, fmt::format("expected {} data rows", clip_count));
  }
  static_cast<IndexedClips&>(run) = index_clips(rows);
  const size_t max_class_count = run.known_class_names.size();
  if (std::cmp_greater(run.known_class_count, max_class_count)) {
    throw_corrupt_file(path, fmt::format("expected at most {} known classes", max_class_count));
  }
  run.clip_hash = hash_combine(0, max_class_count);
  for (const ClipScore& row : rows) {
    for (const std::string* text : {&row.clip_id, &row.video_name, &row.label}) {
      run.clip_hash = hash_combine(run.clip_hash, *text);
    }
    run.clip_hash = hash_combine(run.clip_hash, row.is_known ? 1 : 0);
  }
}

}  // namespace

std::vector<ClipScore> read_stored_scores(const fs::path& directory) {
  const fs::path path = directory / outputs::kScoresFile;
  const std::string text = read_file(path);
  const std::vector<io::CsvRow> csv_rows = io::parse_csv(text);
  if (csv_rows.empty() || !text.ends_with('\n')) throw_corrupt_file(path, "it is truncated");
  const auto parse_finite_number = [&](std::string_view cell) {
    const std::optional<double> value = parse_number<double>(cell);
    if (value && std::isfinite(*value)) return *value;
    throw_corrupt_file(path, fmt::format("{} is not a finite number", quote_text(cell)));
  };
  std::vector<ClipScore> rows;
  for (const io::CsvRow& csv_row : std::span(csv_rows).subspan(1)) {
    const std::vector<std::string>& cells = csv_row.cells;
    if (cells.size() <= kConfidence) throw_corrupt_file(path, "a row has no confidence column");
    rows.push_back({.clip_id = cells[kClip],
                    .video_name = cells[kVideo],
                    .label = cells[kLabel],
                    .is_known = cells[kKnown] == "1",
                    .predicted_class = cells[kPredicted],
                    .confidence = parse_finite_number(cells[kConfidence]),
                    .score = parse_finite_number(cells[kScore]),
                    .is_rejected = cells[kRejected] == "1"});
  }
  return rows;
}

StoredRun read_stored_run(const fs::path& directory) {
  const fs::path metrics_path = directory / outputs::kMetricsFile;
  try {
    const auto json = nlohmann::json::parse(read_file(metrics_path));
    StoredRun run{.flags = {.uses_validation_set = json.at("evaluated_on") == "validation",
                            .is_synthetic = json.at("simulated"),
                            .is_adapted = json.at("adapted"),
                            .uses_action_labels = json.at("action_labels")},
                  .is_poorly_calibrated = json.value("/calibration/too_few"_json_pointer, false),
                  .threshold = json.at("threshold"),
                  .warnings = json.value("warnings", std::vector<Warning>()),
                  .data_notes = json.value("notes", std::vector<std::string>())};
    if (run.is_poorly_calibrated && !json.contains("warnings")) {  // a run of an earlier version
      run.warnings.push_back(report::make_insufficient_calibration_warning());
    }
    for (const auto& class_json : json.at("classes")) {
      if (class_json.at("known").get<bool>())
        run.known_class_names.push_back(class_json.at("name"));
    }
    // Unlike get(), get_ref() throws for a negative or floating-point number.
    const size_t clip_count = json.at("clips").at("test_known").get_ref<const uint64_t&>() +
                              json.at("clips").at("test_unknown").get_ref<const uint64_t&>();
    read_evaluated_clips(directory, clip_count, run);
    return run;
  } catch (const nlohmann::json::exception& error) {
    throw_corrupt_file(metrics_path, escape_control_characters(error.what()));
  }
}

}  // namespace osgar::sweep
