#include "osgar/data/readers/pose_output.h"

#include "data/pose/pose_conversion.h"
#include "data/pose/pose_input.h"
#include "data/pose/pose_report.h"

namespace osgar::data {
namespace fs = std::filesystem;
namespace {

PoseSequence convert_with_report(PoseFile file, const PoseSource& source, const Layout& layout,
                                 const PoseOptions& options) {
  PoseSequence sequence = convert_pose_file(file, source, layout, options);
  report_statistics(file.statistics, options, sequence);
  return sequence;
}

}  // namespace

PoseSequence read_pose_output(const fs::path& path, const Layout& layout,
                              std::optional<FrameSize> frame_size, const PoseOptions& options) {
  return convert_with_report(read_pose_input(path, options), {path, frame_size}, layout, options);
}

PoseSequence read_video_poses(const fs::path& path, const Layout& layout,
                              std::optional<FrameSize> frame_size, const fs::path& video_path,
                              const VideoInfo& video_info, const PoseOptions& options) {
  return convert_with_report(read_pose_input(path, options),
                             {path, frame_size, video_path, video_info}, layout, options);
}

PoseSequence build_pose_sequence(PoseFile file, const fs::path& path, const Layout& layout,
                                 std::optional<FrameSize> frame_size) {
  return convert_with_report(std::move(file), {path, frame_size}, layout, {});
}

}  // namespace osgar::data
