#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "osgar/base/progress.h"

namespace osgar::pipelines {

struct ExtractRequest {
  /// A video, a directory of frames or of videos, a manifest, or the raw Volleyball or CAD dataset.
  std::filesystem::path input_path;
  std::vector<std::string> overrides;  // key=value
  std::filesystem::path output_path;
};

struct ExtractResult {
  enum class Kind : uint8_t { kVideo, kVideoDirectory, kManifest, kDataset };

  Kind kind = Kind::kVideo;
  std::filesystem::path output_path;  // the JSON file, the manifest or the directory
  int64_t item_count = 0;             // videos, or clips for kDataset
  std::string dataset_format = {};    // data.format, for kDataset
  std::optional<double> inference_time_fraction = {};
};

/// Writes tracked keypoints to `request.output_path`, skipping frames that are already there.
ExtractResult extract_poses(const ExtractRequest& request, const ProgressObserver& on_progress);

}  // namespace osgar::pipelines
