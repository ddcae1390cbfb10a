#pragma once

#include "osgar/base/progress.h"
#include "osgar/data/dataset.h"

namespace osgar::vision {

struct SkeletonOverlay {
  std::span<const data::Point2f> keypoints;  // [J]; not owned
  int64_t color_index = -1;                  // -1 is drawn gray
};

struct FrameOverlay {
  std::vector<SkeletonOverlay> skeletons = {};
  std::string label = {};
  std::string detail = {};
  std::optional<double> score = {};  // the OOD score
  bool is_rejected = false;
  bool is_incorrect = false;  // the prediction contradicts the clip's label
};

/// Describes a rendering: skeletons over a background, above a banner with the label and score.
struct RenderSpec {
  data::Layout layout;
  data::FrameSize frame_size;
  data::VideoClipRef video_ref;  // the background; a solid color without a path or tracks
  double fps = 0;
  double threshold = 0;
  double gauge_range = 0;  // the score gauge spans threshold +- gauge_range
  std::string note = {};
  std::function<FrameOverlay(int64_t)> get_overlay = {};  // by index into frame_numbers
};

/// Writes frame spec.video_ref.frame_numbers[frame_index] to `path` as a PNG image.
void render_image(const RenderSpec& spec, int64_t frame_index, const std::filesystem::path& path);

/// Writes all frames of `spec` to `path` as H.264 in an MP4 container.
void render_video(const RenderSpec& spec, const std::filesystem::path& path,
                  const ProgressObserver& on_progress);

}  // namespace osgar::vision
