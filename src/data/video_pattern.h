#pragma once

#include <regex>

#include "osgar/data/dataset.h"

namespace osgar::data {

/// The key `video_pattern`: a regular expression that finds the name of a video in a clip's ID.
class VideoPattern {
 public:
  /// Returns nullopt if the key is unset. Throws UserError for an invalid expression.
  static std::optional<VideoPattern> read_pattern(ConfigSection& section);

  /// Returns the first capture group of the first match in `id`, or the match if the pattern has no
  /// group. Throws UserError if that is empty.
  [[nodiscard]] std::string extract_video_name(const std::string& id) const;

 private:
  explicit VideoPattern(std::string text) : text_(std::move(text)), regex_(text_) {}

  std::string text_;
  std::regex regex_;
};

/// Adds the warning `one_clip_per_video` if nearly every clip of `dataset` is its own video.
void check_video_count(Dataset& dataset);

}  // namespace osgar::data
