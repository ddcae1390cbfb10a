#pragma once

#include "osgar/data/pose/pose_file.h"
#include "osgar/data/pose/pose_options.h"

namespace osgar::data {

/// Parses a pose file, or a directory with one file per frame, in any supported format.
PoseFile read_pose_input(const std::filesystem::path& path, const PoseOptions& options);

}  // namespace osgar::data
