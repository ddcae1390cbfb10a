#pragma once

#include "osgar/data/boxes.h"
#include "vision/pose/onnx_model.h"

namespace osgar::vision {

/// Returns the person boxes in a BGR `image` with score >= `threshold`, by descending score.
std::vector<data::Box> detect_people(OnnxModel& model, const cv::Mat& image, double threshold);

/// Returns one pose [17] per box of a BGR `image`, in image pixels, from a top-down pose `model`.
std::vector<data::Keypoints> estimate_poses(OnnxModel& model, const EstimatorConfig& config,
                                            const cv::Mat& image, std::span<const data::Box> boxes);

}  // namespace osgar::vision
