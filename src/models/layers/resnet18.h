#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <span>

#include "torch_utils/safetensors.h"

namespace osgar::models {

/// ResNet-18 (He et al. 2016) without pooling and classifier. Batch normalization statistics are
/// frozen: video batches are too small to estimate them, and clips must remain independent.
class ResNet18Impl : public torch::nn::Module {
 public:
  static constexpr int64_t kChannelCount = 512;
  static constexpr int64_t kStride = 32;

  ResNet18Impl();

  /// images:  [F, H, W, 3], RGB from 0 to 255
  /// returns: [F, 512, H / 32, W / 32], rounded up
  at::Tensor forward(const at::Tensor& images);

  /// Loads a safetensors file that uses the parameter names of timm and torchvision.
  void load_pretrained(const std::filesystem::path& path);

  bool is_frozen = false;

 private:
  using FoldedConv = std::pair<at::Tensor, at::Tensor>;  // weight and bias, including batch norm
  struct ConvBatchNorm {
    at::Tensor weight, gain, bias, mean, variance;

    [[nodiscard]] FoldedConv fold_batch_norm() const;
  };
  void register_layer(const std::string& conv_name, const std::string& norm_name,
                      at::IntArrayRef shape, double gain);
  [[nodiscard]] at::Tensor apply_layers(const at::Tensor& images,
                                        std::span<const FoldedConv> layers) const;

  std::vector<ConvBatchNorm> layers_;        // in execution order
  torch_utils::StateDict pretrained_state_;  // the same tensors, keyed by their timm names
  at::Tensor pixel_scale_;                   // [3]: ImageNet standardization, with pixel_shift_
  at::Tensor pixel_shift_;
};
TORCH_MODULE(ResNet18);

}  // namespace osgar::models
