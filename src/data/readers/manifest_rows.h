#pragma once

#include "data/video_pattern.h"
#include "io/csv_table.h"
#include "osgar/data/video_ref.h"

namespace osgar::data {

/// One clip of a manifest. docs/data.md describes the columns.
struct ManifestRow {
  enum class Subset : uint8_t { kTrain, kValidation, kTest };

  const io::CsvRow* cells;
  std::string name;                       // the column `path`, normalized but not resolved
  std::filesystem::path poses_path = {};  // absolute; empty if `path` is a video
  std::filesystem::path video_path = {};  // `path` if it is a video, otherwise the column `frames`
  std::string label = {};                 // one spelling across all rows, as for video_name
  std::string video_name = {};
  Subset subset = Subset::kTrain;
  std::optional<int64_t> first_frame = {};
  std::optional<int64_t> last_frame = {};
  std::optional<FrameSize> frame_size = {};
  std::optional<double> fps = {};
  std::vector<std::string> input_joints = {};  // of the column `input_layout`
};

struct ManifestOptions {
  bool is_unlabeled = false;  // only the column `path` is required; labels and splits are ignored
  std::optional<VideoPattern> video_pattern = {};  // applied to `video`, or without one to `path`
};

io::CsvTable open_manifest(const std::filesystem::path& file, const ManifestOptions& options = {});

std::vector<std::string> list_unused_columns(const io::CsvTable& table);

/// Parses the rows of `table`. Throws UserError for an invalid cell or a file in two subsets.
/// Unless `includes_test_clips`, the test rows are omitted and their files need not exist.
std::vector<ManifestRow> read_manifest_rows(const io::CsvTable& table, bool includes_test_clips,
                                            const ManifestOptions& options = {});

}  // namespace osgar::data
