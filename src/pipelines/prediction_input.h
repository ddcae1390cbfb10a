#pragma once

#include "osgar/data/pose/pose_options.h"
#include "osgar/inference/recognizer.h"
#include "pipelines/pose_extractor.h"

namespace osgar::pipelines {

struct InputOptions {
  std::filesystem::path model_path;      // a run directory or a model file
  std::filesystem::path input_path;      // pose output, a video, frames, a pickle or a manifest
  std::filesystem::path video_path;      // the source video of pose output; may be empty
  std::string frame_size;                // WxH; empty: read from the input
  std::optional<double> fps;             // unset: read from the input, or data::kDefaultFps
  std::optional<int64_t> window_length;  // in frames; unset: from Recognizer::windows_at
  std::optional<int64_t> window_stride;  // in frames; unset: from Recognizer::windows_at
  std::vector<std::string> overrides;    // key=value: runtime, estimator and `data` keys
};

/// A model and its tracked input poses. The runtime settings apply for the object's lifetime.
struct PredictionInput {
  /// If `target_frame` is set, a video's poses are estimated only in the windows around it.
  PredictionInput(const InputOptions& options, const ProgressObserver& on_progress,
                  std::optional<int64_t> target_frame = {});

  const ConfigSection settings;
  const data::PoseOptions pose_options;
  const ExtractorConfig config;
  const run::RuntimeGuard runtime_guard;
  const inference::Recognizer recognizer;
  data::PoseSequence sequence;  // its notes include the assumptions about fps and windows
  double fps = 0;
  inference::WindowOptions window_options = {};
};

/// Parses WIDTHxHEIGHT. Returns nullopt if `text` is empty.
std::optional<data::FrameSize> parse_frame_size(const std::string& text);

void log_warnings(std::span<const Warning> warnings);

/// Appends the notes that apply to every prediction of `model`.
void add_model_notes(const inference::Model& model, std::vector<std::string>& notes);

void check_frame_in_range(int64_t frame_number, int64_t first_frame, int64_t last_frame);

/// Returns the Recognizer of `path`, with a frame source if its model takes RGB input.
inference::Recognizer load_recognizer(const std::filesystem::path& path, at::Device device);

}  // namespace osgar::pipelines
