#pragma once

#include <filesystem>

#include "osgar/base/warning.h"
#include "report/results.h"
#include "sweep/clip_scores.h"

namespace osgar::sweep {

struct StoredRun : IndexedClips {
  std::vector<std::string> known_class_names = {};
  uint64_t clip_hash = 0;  // of the clip IDs, videos and labels, in order
  report::RunFlags flags;
  bool is_poorly_calibrated = false;  // see metrics::CalibrationInfo::is_insufficient
  double threshold = 0;
  std::vector<Warning> warnings = {};
  std::vector<std::string> data_notes = {};
};

/// Reads scores.csv in `directory`, exactly as osgar writes it. Throws UserError if it is corrupt.
std::vector<ClipScore> read_stored_scores(const std::filesystem::path& directory);

/// Reads metrics.json and scores.csv in `directory`. Throws UserError if either is corrupt.
StoredRun read_stored_run(const std::filesystem::path& directory);

}  // namespace osgar::sweep
