#pragma once

#include <onnxruntime_cxx_api.h>

#include <opencv2/core.hpp>

#include "vision/pose_estimator.h"

namespace osgar::vision {

/// One output tensor for one image.
struct OnnxOutput {
  std::vector<int64_t> shape;  // without the batch dimension
  std::vector<float> values;
};
using OnnxOutputs = std::vector<OnnxOutput>;

/// An ONNX Runtime session whose only input is a float32 image batch [B, 3, H, W].
class OnnxModel {
 public:
  /// `config_key` prefixes error messages. `default_size` applies if H and W are dynamic.
  OnnxModel(OnnxConfig config, std::string config_key, cv::Size default_size,
            ExecutionOptions execution_options);

  [[nodiscard]] cv::Size get_input_size() const { return input_size_; }
  [[nodiscard]] double get_inference_seconds() const { return inference_seconds_; }

  /// Returns the float32 outputs for each of `images`, which are BGR and of get_input_size().
  std::vector<OnnxOutputs> run_inference(std::span<const cv::Mat> images);

  /// Throws UserError with the text `<config_key>: <model_name> <message>`.
  [[noreturn]] void throw_error(std::string_view message) const;

 private:
  void load_session(ExecutionOptions execution_options);
  void run_batch(std::span<const cv::Mat> images, std::span<OnnxOutputs> results);

  OnnxConfig config_;
  std::string config_key_;
  cv::Size input_size_;
  int64_t fixed_batch_size_ = 0;  // 0 if the batch dimension is dynamic
  Ort::Session session_{nullptr};
  std::vector<std::string> tensor_names_;  // the input, followed by the outputs
  double inference_seconds_ = 0;
};

}  // namespace osgar::vision
