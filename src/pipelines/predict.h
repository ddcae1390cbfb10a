#pragma once

#include "pipelines/prediction_input.h"

namespace osgar::pipelines {

struct PredictRequest {
  InputOptions input_options;
  std::filesystem::path output_path;  // .csv or .jsonl
};

struct WindowSummary {
  int64_t first_frame = 0;
  int64_t last_frame = 0;
  inference::WindowOptions options;
};

struct PredictResult {
  std::optional<WindowSummary> windows = {};  // unset if the input lists clips
  std::vector<std::string> notes = {};
  std::map<std::string, int64_t> prediction_counts = {};  // by predicted label
};

/// Writes one prediction per window of a video, or per clip of a pickle or a manifest.
PredictResult write_predictions(const PredictRequest& request, const ProgressObserver& on_progress);

}  // namespace osgar::pipelines
