#pragma once

#include "osgar/models/layers/basic.h"
#include "osgar/openset/method.h"

namespace osgar::openset {

struct DebiasConfig {
  double branch_loss_weight = 0.1;
  double hsic_loss_weight = 1;
};

/// An auxiliary evidential classifier: a temporal convolution to width 2 D, pooling, and a head.
class DebiasBranchImpl : public torch::nn::Module {
 public:
  /// `kernel_size` must be odd.
  DebiasBranchImpl(int64_t width, int64_t kernel_size, int64_t class_count, double dropout);

  struct Output {
    at::Tensor features;  // [B, 2 D]
    at::Tensor evidence;  // [B, C]
  };
  Output forward(const at::Tensor& frames);  // [B, T, D]

 private:
  int64_t kernel_size_;
  models::Linear convolution_;
  models::LayerNorm norm_;
  models::Dropout dropout_;
  models::Linear classifier_;
};
TORCH_MODULE(DebiasBranch);

/// DEAR's contrastive evidence debiasing, for training only. The losses make the branch on ordered
/// frames independent of two order-invariant branches, and make those two dependent on it.
class DebiasImpl : public torch::nn::Module {
 public:
  DebiasImpl(const DebiasConfig& config, int64_t width, int64_t class_count, double dropout);

  /// Returns the loss terms. frames: [B, T, D]; labels: [B] int64
  std::vector<Loss> forward(const at::Tensor& frames, const at::Tensor& labels);

 private:
  DebiasConfig config_;
  DebiasBranch ordered_branch_;
  DebiasBranch shuffled_branch_;
  DebiasBranch framewise_branch_;
};
TORCH_MODULE(Debias);

}  // namespace osgar::openset
