#pragma once

#include "osgar/data/pose/pose_file.h"
#include "osgar/data/pose/pose_options.h"

// Parsers of detections in text files.

namespace osgar::data {

/// Parses one frame of Ultralytics labels. A line is a class, a normalized box (center and size),
/// any keypoints, an optional confidence and an optional track ID.
PoseFile read_ultralytics_labels(const std::filesystem::path& path, int64_t frame_number,
                                 const PoseOptions& options);

/// Parses MOTChallenge boxes: `frame, id, left, top, width, height, confidence`, and up to three
/// unused fields. Throws UserError for any other table.
PoseFile read_mot_boxes(const std::filesystem::path& path, const PoseOptions& options);

/// Throws the UserError for input in an unsupported format, which lists the supported ones.
[[noreturn]] void throw_unsupported_format(const std::filesystem::path& path);

}  // namespace osgar::data
