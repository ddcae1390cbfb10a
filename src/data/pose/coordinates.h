#pragma once

#include "osgar/data/pose/pose_file.h"

// Checks the units and the range of coordinates, for every file format.

namespace osgar::data {

/// Throws UserError, starting with `source`, if one of `keypoints` is over 100 times beyond the
/// frame. It is in other units or corrupt, and would dominate the statistics of every feature.
void check_coordinate_limit(std::span<const Point2f> keypoints, FrameSize size,
                            std::string_view source);

/// Scales the poses of `sequence` to pixels, with a note, if most joints are normalized. Adds their
/// positions to `statistics`. Throws UserError for other units, or as check_coordinate_limit().
void convert_to_pixels(PoseSequence& sequence, PoseStatistics& statistics, std::string_view source);

}  // namespace osgar::data
