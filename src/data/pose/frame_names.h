#pragma once

#include <filesystem>
#include <span>

#include "osgar/data/pose/pose_options.h"

// Derives frame numbers from the names of images and per-frame files.

namespace osgar::data {

struct FrameNumbers {
  std::vector<int64_t> numbers;  // distinct; parallel to the names
  bool is_by_order = false;      // the numbers are the ranks of the names
};

bool has_frame_number(std::string_view name);

/// Numbers the frames of one video. By name, a frame number is the one number in which `names`
/// differ: 12 in `match1.mp4_0012_keypoints.json`. Throws UserError, starting with `source`, if
/// there is no such number or two names have the same one.
FrameNumbers number_frames(std::span<const std::string> names, FrameNumbering numbering,
                           const std::filesystem::path& source);

/// Calls number_frames() with the file names of `files`.
FrameNumbers number_frame_files(std::span<const std::filesystem::path> files,
                                FrameNumbering numbering, const std::filesystem::path& directory);

/// Returns the median difference between consecutive `sorted_numbers`, or 0 for a single number.
int64_t compute_median_step(std::span<const int64_t> sorted_numbers);

}  // namespace osgar::data
