#pragma once

#include <memory>

#include "osgar/data/video_ref.h"

namespace osgar::vision {

/// Returns the shared decoder of videos, image directories and synthetic clips.
/// Throws UserError in a build without OpenCV.
std::shared_ptr<const data::FrameSource> get_frame_source();

/// Returns frame video.frame_numbers[frame_index], resized to `size`, as JPEG bytes.
std::string encode_jpeg_frame(const data::VideoClipRef& video, int64_t frame_index,
                              data::ImageSize size);

}  // namespace osgar::vision
