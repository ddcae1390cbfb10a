#pragma once

#include <filesystem>
#include <set>

#include "osgar/base/warning.h"
#include "sweep/clip_scores.h"

namespace osgar::compare {

/// The results of a run directory, or of a score file that another program may have written.
struct ComparedRun {
  std::filesystem::path path;
  std::vector<sweep::ClipScore> rows = {};          // sorted by clip_id, which is unique
  std::set<std::string_view> missing_columns = {};  // of scores.csv
  std::vector<std::string> known_class_names = {};  // empty for a score file
  std::vector<Warning> warnings = {};

  [[nodiscard]] bool has_column(std::string_view name) const {
    return !missing_columns.contains(name);
  }
  [[nodiscard]] bool is_score_file() const { return known_class_names.empty(); }
};

/// Reads the output directory of a training or an evaluation, or a score file with the columns of
/// docs/compare.md. Throws UserError for invalid input.
ComparedRun read_compared_run(const std::filesystem::path& path);

}  // namespace osgar::compare
