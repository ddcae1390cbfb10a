#pragma once

#include <opencv2/core.hpp>

#include "osgar/data/dataset.h"

namespace osgar::vision {

/// Draws the visible joints of `pose` [J] and their bones. `scale` converts coordinates to pixels.
void draw_skeleton(cv::Mat& image, std::span<const data::Point2f> pose, const data::Layout& layout,
                   cv::Point2d scale, const cv::Scalar& color, int thickness);

/// Returns frame `frame_index` of VideoClipRef::synthetic_tracks as a BGR image.
cv::Mat draw_synthetic_frame(std::span<const data::Keypoints> tracks, int64_t frame_index,
                             cv::Size size);

}  // namespace osgar::vision
