#pragma once

#include "pipelines/prediction_input.h"

namespace osgar::pipelines {

struct RenderRequest {
  InputOptions input_options;
  std::string clip_id;                  // a clip of input_path, or without one of the run's dataset
  std::optional<int64_t> frame_number;  // for .png output; unset: the middle frame
  std::filesystem::path output_path;    // .mp4 or .png
};

struct RenderResult {
  std::vector<std::string> notes = {};
  std::string clip_id = {};  // empty unless a clip was rendered
  std::string clip_prediction = {};
  std::vector<int64_t> frame_numbers;
};

RenderResult render_predictions(const RenderRequest& request, const ProgressObserver& on_progress);

}  // namespace osgar::pipelines
