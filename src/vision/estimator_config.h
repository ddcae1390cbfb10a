#pragma once

#include "osgar/data/layout.h"

namespace osgar::vision {

/// An ONNX file and its input normalization, which differs between exports of the same model.
struct OnnxConfig {
  std::string model_name = {};  // an argument for io::fetch_model
  bool is_bgr = false;
  std::vector<double> mean = {0, 0, 0};  // on a 0-255 scale, in the model's channel order
  std::vector<double> stddev = {1, 1, 1};
};

enum class KeypointDecoding : uint8_t {
  kQuarter,  // HRNet: heatmap argmax, shifted a quarter cell toward the higher neighbor
  kDark,     // ViTPose: one Newton step from the argmax, on the blurred log-heatmap
  kSimcc     // RTMPose: argmax of separate x and y score vectors
};

struct EstimatorConfig {
  OnnxConfig detector;              // YOLOX
  double detector_threshold = 0.5;  // minimum detection score
  OnnxConfig pose;
  bool boxes_only = false;  // skips the pose model
  KeypointDecoding decoding = KeypointDecoding::kQuarter;
  double min_confidence = 0;  // minimum keypoint confidence
  int64_t frame_step = 1;     // the interval between processed frames

  [[nodiscard]] data::Layout get_layout() const {
    return data::get_named_layout(boxes_only ? "box" : "coco17");
  }
};

EstimatorConfig read_estimator_config(ConfigSection& settings);

}  // namespace osgar::vision
