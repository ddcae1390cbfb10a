#include "models/layers/resnet18.h"

#include <fmt/format.h>

#include "ops/conv.h"
#include "osgar/base/error.h"

namespace osgar::models {
namespace {

using at::Tensor;

constexpr int64_t kBlockCount = 8;  // each of the 4 stages has 2 blocks
constexpr int64_t kChunkPixelCount = 2 << 20;

bool is_strided(int64_t block_index) { return block_index > 0 && block_index % 2 == 0; }

}  // namespace

ResNet18Impl::ResNet18Impl() {
  const Tensor stddev = at::tensor({0.229F, 0.224F, 0.225F});
  pixel_scale_ = register_buffer("pixel_scale", 1 / (255 * stddev));
  pixel_shift_ = register_buffer("pixel_shift", -at::tensor({0.485F, 0.456F, 0.406F}) / stddev);
  register_layer("conv1", "bn1", {64, 3, 7, 7}, 1);
  for (int64_t block_index = 0; block_index < kBlockCount; ++block_index) {
    const std::string prefix = fmt::format("layer{}.{}.", block_index / 2 + 1, block_index % 2);
    const int64_t width = 64L << (block_index / 2);
    const int64_t in_width = is_strided(block_index) ? width / 2 : width;
    if (is_strided(block_index)) {
      register_layer(prefix + "downsample.0", prefix + "downsample.1", {width, in_width, 1, 1}, 1);
    }
    register_layer(prefix + "conv1", prefix + "bn1", {width, in_width, 3, 3}, 1);
    register_layer(prefix + "conv2", prefix + "bn2", {width, width, 3, 3}, 0);  // zero-init gain
  }
}

void ResNet18Impl::register_layer(const std::string& conv_name, const std::string& norm_name,
                                  at::IntArrayRef shape, double gain) {
  // The statistics are parameters rather than buffers, so that weight transfer includes them.
  const auto add_parameter = [&](std::string name, const Tensor& value, bool requires_grad) {
    Tensor& parameter = pretrained_state_[name];
    std::ranges::replace(name, '.', '_');
    return parameter = register_parameter(name, value, requires_grad);
  };
  const double kaiming_stddev = std::sqrt(2 / static_cast<double>(shape[1] * shape[2] * shape[3]));
  layers_.push_back(
      {add_parameter(conv_name + ".weight", at::empty(shape).normal_(0, kaiming_stddev), true),
       add_parameter(norm_name + ".weight", at::full({shape[0]}, gain), true),
       add_parameter(norm_name + ".bias", at::zeros({shape[0]}), true),
       add_parameter(norm_name + ".running_mean", at::zeros({shape[0]}), false),
       add_parameter(norm_name + ".running_var", at::ones({shape[0]}), false)});
}

void ResNet18Impl::load_pretrained(const std::filesystem::path& path) {
  torch_utils::StateDict state_dict = torch_utils::read_safetensors(path).tensors;
  std::erase_if(state_dict, [](const auto& entry) {
    return entry.first.starts_with("fc.") || entry.first.ends_with(".num_batches_tracked");
  });
  if (!state_dict.contains("conv1.weight")) {
    throw_user_error(
        "{}: not a timm or torchvision ResNet-18 (conv1.weight is missing). To initialize from a "
        "run, set train.init_from, which checks that it was not trained on an unknown class.",
        path.string());
  }
  torch_utils::copy_tensors(state_dict, pretrained_state_, path);
}

ResNet18Impl::FoldedConv ResNet18Impl::ConvBatchNorm::fold_batch_norm() const {
  const Tensor scale = gain * (variance + 1e-5).rsqrt();
  return {weight * scale.view({-1, 1, 1, 1}), bias - mean * scale};
}

Tensor ResNet18Impl::apply_layers(const Tensor& images, std::span<const FoldedConv> layers) const {
  auto layer = layers.begin();
  const auto apply_strided_conv = [&](const Tensor& x) {
    const auto& [weight, bias] = *layer++;
    return at::conv2d(x, weight, bias, /*stride=*/2, /*padding=*/weight.size(2) / 2);
  };
  const auto apply_conv_relu = [&](const Tensor& x, const Tensor& residual) {
    const auto& [weight, bias] = *layer++;
    return ops::conv_relu(x, weight, bias, residual);
  };
  Tensor x = at::addcmul(pixel_shift_, images.to(pixel_scale_.dtype()), pixel_scale_);
  x = x.contiguous().movedim(3, 1);
  // ReLU commutes with max pooling, and is cheaper after it.
  x = at::max_pool2d(apply_strided_conv(x), 3, /*stride=*/2, /*padding=*/1).relu();
  for (int64_t i = 0; i < kBlockCount; ++i) {
    const Tensor residual = is_strided(i) ? apply_strided_conv(x) : x;
    const Tensor hidden = is_strided(i) ? apply_strided_conv(x).relu_() : apply_conv_relu(x, {});
    x = apply_conv_relu(hidden, residual);
  }
  return x;
}

Tensor ResNet18Impl::forward(const Tensor& images) {
  const at::AutoGradMode grad_mode_guard(at::GradMode::is_enabled() && !is_frozen);
  std::vector<FoldedConv> layers(layers_.size());
  std::ranges::transform(layers_, layers.begin(), &ConvBatchNorm::fold_batch_norm);
  if (at::GradMode::is_enabled()) return apply_layers(images, layers);
  // No activations are saved for a backward pass, so chunking the frames bounds the memory.
  const int64_t pixel_limit = images.is_cpu() ? kChunkPixelCount : 16 * kChunkPixelCount;
  std::vector<Tensor> chunks = images.split(pixel_limit / (images.size(1) * images.size(2)) + 1);
  for (Tensor& chunk : chunks) chunk = apply_layers(chunk, layers);
  return at::cat(chunks);
}

}  // namespace osgar::models
