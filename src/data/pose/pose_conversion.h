#pragma once

#include "osgar/data/pose/pose_file.h"
#include "osgar/data/pose/pose_options.h"

namespace osgar::data {

/// Describes the input that a PoseFile was parsed from.
struct PoseSource {
  std::filesystem::path path;
  std::optional<FrameSize> frame_size = {};  // overrides the file's and the video's
  std::filesystem::path video_path = {};
  std::optional<VideoInfo> video_info = {};  // if set, the poses must lie within this video
};

/// Moves the people of `file` into a sequence in pixels and in `layout`. It completes
/// `file.statistics`, which the caller reports. Throws as read_pose_output() does.
PoseSequence convert_pose_file(PoseFile& file, const PoseSource& source, const Layout& layout,
                               const PoseOptions& options);

}  // namespace osgar::data
