#include "vision/estimator_config.h"

#include "base/log.h"
#include "io/hf_hub.h"

namespace osgar::vision {
namespace {

struct PoseModelPreset {
  std::string_view name;
  OnnxConfig onnx_config;
  KeypointDecoding decoding = KeypointDecoding::kQuarter;
};

OnnxConfig make_imagenet_config(std::string model_name = "") {
  return {.model_name = std::move(model_name),
          .mean = {123.675, 116.28, 103.53},
          .stddev = {58.395, 57.12, 57.375}};
}

const PoseModelPreset kPoseModelPresets[] = {
    {"hrnet",  // this export standardizes its input internally
     {.model_name = "hf:qualcomm/HRNetPose@416b07df7f0ba6961abe328a6687e48da2f3ed88/HRNetPose.onnx",
      .stddev = {255, 255, 255}}},
    {"vitpose", make_imagenet_config("hf:onnx-community/vitpose-base-simple/onnx/model.onnx"),
     KeypointDecoding::kDark},
    {"heatmaps", make_imagenet_config()},
    {"simcc", make_imagenet_config(), KeypointDecoding::kSimcc},
    {"none", {.model_name = "none"}},
};

constexpr const char* kDefaultDetector =
    "hf:opencv/object_detection_yolox@78c368f74ce73ee28fc7a1be418a598c71b58b52/"
    "object_detection_yolox_2022nov.onnx";

void read_onnx_config(ConfigSection& section, OnnxConfig& config) {
  io::read_model_name(section, "file", config.model_name);
  if (config.model_name.empty()) {
    section.throw_invalid_value("file", "is missing. Set it to the path of an ONNX file.");
  }
  section.read_enum("channels", config.is_bgr, {"rgb", "bgr"});
  section.read("mean", config.mean);
  section.read("std", config.stddev, make_range_above(0));
  if (config.mean.size() != 3 || config.stddev.size() != 3) {
    section.throw_invalid_value("mean", fmt::format("has {} values and `std` has {}; expected 3.",
                                                    config.mean.size(), config.stddev.size()));
  }
}

}  // namespace

EstimatorConfig read_estimator_config(ConfigSection& settings) {
  EstimatorConfig config{.detector = {.model_name = kDefaultDetector}};
  ConfigSection detector_section = settings.get_section("detector");
  if (detector_section.find_node("file") != nullptr &&
      detector_section.find_node("channels") == nullptr) {
    log::info("Assuming detector.channels=rgb. An export by Megvii's YOLOX code requires bgr.");
  }
  read_onnx_config(detector_section, config.detector);
  detector_section.read("threshold", config.detector_threshold, {0, 1, /*excludes_minimum=*/true});

  ConfigSection pose_section = settings.get_section("pose");
  if (pose_section.find_node("file") != nullptr && pose_section.find_node("name") == nullptr) {
    pose_section.throw_invalid_value(
        "file",
        "requires pose.name, which sets the input normalization: heatmaps "
        "(most exports), simcc, vitpose, or hrnet (Qualcomm's export).");
  }
  const PoseModelPreset& preset = pose_section.read_registry_entry("name", kPoseModelPresets);
  config.pose = preset.onnx_config;
  config.boxes_only = preset.name == "none";
  config.decoding = preset.decoding;
  read_onnx_config(pose_section, config.pose);
  pose_section.read_enum("decoding", config.decoding, {"quarter", "dark", "simcc"});
  pose_section.read("min_confidence", config.min_confidence);
  settings.read("step", config.frame_step, make_closed_range(1, 1000));
  return config;
}

}  // namespace osgar::vision
