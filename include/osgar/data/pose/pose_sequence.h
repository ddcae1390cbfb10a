#pragma once

#include <algorithm>
#include <deque>

#include "osgar/data/dataset.h"

namespace osgar::data {

constexpr double kDefaultFps = 30;  // for input without a frame rate
constexpr NumericRange kFpsRange = make_closed_range(0.01, 1e4);
constexpr int64_t kMaxVideoFrameCount = 10'000'000;  // over 90 hours at 30 fps

/// One person in one frame.
struct Pose {
  int64_t frame_number = 0;
  int64_t track_id = -1;  // -1 if untracked
  Keypoints keypoints;    // [J]; at least one joint is visible
};

/// The poses of one video. Frames keep the numbering of the input.
struct PoseSequence {
  Layout layout;
  FrameSize size;
  int64_t first_frame = 0;
  int64_t last_frame = 0;
  int64_t frame_stride = 1;        // the interval between processed frames
  std::deque<Pose> poses;          // sorted by frame
  std::vector<std::string> notes;  // assumptions and conversions, for the user
  std::optional<double> fps = {};
  std::filesystem::path video_path = {};       // a video or frame directory; empty if unknown
  std::vector<int64_t> processed_frames = {};  // ascending; empty unless the input lists them all
  std::vector<Warning> warnings = {};

  static PoseSequence from_video(const Layout& layout, const std::filesystem::path& video_path,
                                 const VideoInfo& video_info);

  [[nodiscard]] int64_t get_nearest_frame(int64_t frame_number) const;
  [[nodiscard]] auto get_frame_poses(int64_t frame_number) const {
    return std::ranges::equal_range(poses, frame_number, {}, &Pose::frame_number);
  }
};

struct Window {
  Clip clip;
  std::vector<int64_t> track_ids;  // parallel to clip.people
};

/// Samples `frame_count` frames uniformly from `first_frame` to `last_frame`, and returns all
/// people who are visible in them. Throws std::invalid_argument for an untracked pose.
Window extract_window(const PoseSequence& sequence, int64_t first_frame, int64_t last_frame,
                      int64_t frame_count);

}  // namespace osgar::data
