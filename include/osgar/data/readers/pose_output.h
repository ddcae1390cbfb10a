#pragma once

#include "osgar/base/error.h"
#include "osgar/data/pose/pose_json.h"
#include "osgar/data/pose/pose_options.h"

namespace osgar::data {

/// Thrown if the input has no frames, or has neither poses nor joint names.
class NoPosesError : public UserError {
  using UserError::UserError;
};

/// Reads the poses of one video from a JSON or MOT file, or a directory with one file per frame.
/// Joints are mapped to `layout` by name, and `frame_size` overrides the input's. Throws UserError
/// if the input is malformed, or is missing poses, a frame size or a joint of `layout`.
PoseSequence read_pose_output(const std::filesystem::path& path, const Layout& layout,
                              std::optional<FrameSize> frame_size = {},
                              const PoseOptions& options = {});

/// Reads poses like read_pose_output(), with the fps and default frame size of `video_info`.
PoseSequence read_video_poses(const std::filesystem::path& path, const Layout& layout,
                              std::optional<FrameSize> frame_size,
                              const std::filesystem::path& video_path, const VideoInfo& video_info,
                              const PoseOptions& options = {});

/// Converts a parsed `file` as read_pose_output() does. `path` is used only in error messages.
PoseSequence build_pose_sequence(PoseFile file, const std::filesystem::path& path,
                                 const Layout& layout, std::optional<FrameSize> frame_size = {});

}  // namespace osgar::data
