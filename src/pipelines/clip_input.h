#pragma once

#include "pipelines/prediction_input.h"

namespace osgar::pipelines {

/// Returns the data.format of `path` if it lists clips, and nullopt if it describes one video.
std::optional<std::string> detect_clip_format(const std::filesystem::path& path);

/// A model and all clips of a PYSKL pickle or a manifest, without labels. The clips come from the
/// readers that evaluation uses. The runtime settings apply for the object's lifetime.
struct ClipInput {
  /// `format` is the result of detect_clip_format(options.input_path).
  ClipInput(const InputOptions& options, const std::string& format);

  const run::RuntimeGuard runtime_guard;
  const inference::Recognizer recognizer;
  data::Dataset dataset;
};

/// Returns `clip` as a window whose track IDs are the indices of its people.
data::Window make_clip_window(data::Clip clip);

}  // namespace osgar::pipelines
