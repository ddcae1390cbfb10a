#include "vision/pose/onnx_model.h"

#include <fmt/ranges.h>

#include "io/hf_hub.h"
#include "osgar/base/error.h"

namespace osgar::vision {

constexpr int64_t kMaxBatchSize = 16;
constexpr int64_t kMaxDimension = 4096;

OnnxModel::OnnxModel(OnnxConfig config, std::string config_key, cv::Size default_size,
                     ExecutionOptions execution_options)
    : config_(std::move(config)), config_key_(std::move(config_key)), input_size_(default_size) {
  try {
    load_session(execution_options);
  } catch (const Ort::Exception& error) {
    throw_error(fmt::format("cannot be loaded: {}. Use ONNX, or set device=cpu.", error.what()));
  }
}

void OnnxModel::load_session(ExecutionOptions execution_options) {
  static const Ort::Env environment(ORT_LOGGING_LEVEL_FATAL, "osgar");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(static_cast<int>(execution_options.thread_count));
  options.AddConfigEntry("session.force_spinning_stop", "1");  // two sessions share the cores
  if (execution_options.gpu_index) {
    OrtCUDAProviderOptions cuda_options;
    cuda_options.device_id = *execution_options.gpu_index;
    options.AppendExecutionProvider_CUDA(cuda_options);
  }
  session_ =
      Ort::Session(environment, io::fetch_model(config_.model_name, config_key_).c_str(), options);
  if (const size_t input_count = session_.GetInputCount(); input_count != 1) {
    throw_error(fmt::format("has {} inputs; expected 1, the image batch.", input_count));
  }
  const auto shape = session_.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  if (shape.size() != 4 || (shape[1] > 0 && shape[1] != 3) ||
      std::ranges::max(shape) > kMaxDimension) {
    throw_error(fmt::format("has input shape {}; expected [batch, 3, height, width].", shape));
  }
  fixed_batch_size_ = std::max<int64_t>(shape[0], 0);
  if (shape[2] > 0 && shape[3] > 0) {
    input_size_ = {static_cast<int>(shape[3]), static_cast<int>(shape[2])};
  }
  const Ort::AllocatorWithDefaultOptions allocator;
  tensor_names_.emplace_back(session_.GetInputNameAllocated(0, allocator).get());
  for (size_t i = 0; i < session_.GetOutputCount(); ++i) {
    tensor_names_.emplace_back(session_.GetOutputNameAllocated(i, allocator).get());
  }
}

void OnnxModel::run_batch(std::span<const cv::Mat> images, std::span<OnnxOutputs> results) {
  const int64_t batch_size = fixed_batch_size_ > 0 ? fixed_batch_size_ : std::ssize(images);
  const std::array<int64_t, 4> shape = {batch_size, 3, input_size_.height, input_size_.width};
  std::vector<float> planes(batch_size * 3 * input_size_.area());
  for (size_t i = 0; i < images.size(); ++i) {
    std::array<cv::Mat, 3> channels;
    cv::split(images[i], channels.data());
    for (size_t c = 0; c < 3; ++c) {
      channels[config_.is_bgr ? c : 2 - c].convertTo(
          cv::Mat(input_size_, CV_32F, &planes[(3 * i + c) * input_size_.area()]), CV_32F,
          1 / config_.stddev[c], -config_.mean[c] / config_.stddev[c]);
    }
  }
  const Ort::Value input =
      Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault),
                               planes.data(), planes.size(), shape.data(), shape.size());
  std::vector<const char*> names(tensor_names_.size());
  std::ranges::transform(tensor_names_, names.begin(), &std::string::c_str);

  const Stopwatch stopwatch;
  const auto outputs = session_.Run({}, names.data(), &input, 1, &names[1], names.size() - 1);
  inference_seconds_ += stopwatch.get_elapsed_seconds();
  for (const Ort::Value& output : outputs) {
    const auto tensor_info = output.GetTensorTypeAndShapeInfo();
    std::vector<int64_t> output_shape = tensor_info.GetShape();
    if (tensor_info.GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) continue;
    const size_t value_count = tensor_info.GetElementCount() / batch_size;
    if (value_count == 0 || output_shape.empty() || output_shape[0] != batch_size) continue;
    output_shape.erase(output_shape.begin());
    for (size_t i = 0; i < images.size(); ++i) {
      const float* values = output.GetTensorData<float>() + i * value_count;
      results[i].push_back({output_shape, {values, values + value_count}});
    }
  }
  if (results.front().empty()) {
    throw_error(
        "has no non-empty float32 output with a batch dimension. Export it without NMS or other "
        "postprocessing.");
  }
}

std::vector<OnnxOutputs> OnnxModel::run_inference(std::span<const cv::Mat> images) {
  std::vector<OnnxOutputs> results(images.size());
  const size_t batch_size = fixed_batch_size_ > 0 ? fixed_batch_size_ : kMaxBatchSize;
  try {
    for (size_t start = 0; start < images.size(); start += batch_size) {
      const size_t image_count = std::min(batch_size, images.size() - start);
      run_batch(images.subspan(start, image_count), std::span(results).subspan(start, image_count));
    }
  } catch (const Ort::Exception& error) {
    throw_error(fmt::format("cannot be run on float32 images: {}", error.what()));
  }
  return results;
}

void OnnxModel::throw_error(std::string_view message) const {
  throw_user_error("{}: {} {}", config_key_, config_.model_name, message);
}

}  // namespace osgar::vision
