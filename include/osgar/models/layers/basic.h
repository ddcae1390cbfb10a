#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include "osgar/config/section.h"
#include "osgar/ops/linear.h"
#include "osgar/ops/packed_layout.h"

// Layers shared by backbones and heads. Their initialization matches PyTorch's.

namespace osgar::models {

constexpr NumericRange kWidthRange = make_closed_range(2, 4096);  // for `model.width`

/// Returns `x` with unit L2 norm along its last dimension. Zero vectors remain zero.
at::Tensor normalize_l2(const at::Tensor& x);

class LinearImpl : public torch::nn::Module {
 public:
  LinearImpl(int64_t in_features, int64_t out_features, bool has_bias = true);

  /// Maps [..., in_features] to [..., out_features].
  at::Tensor forward(const at::Tensor& x, bool apply_relu = false);
  /// Reinitializes as PyTorch's MultiheadAttention does: Xavier-uniform weight, zero bias.
  void init_xavier();
  [[nodiscard]] ops::Affine get_affine() const { return {weight, bias}; }

  at::Tensor weight;  // [out_features, in_features]
  at::Tensor bias;    // [out_features]
};
TORCH_MODULE(Linear);

/// Applies Linear, ReLU, dropout and Linear, in that order.
class MlpImpl : public torch::nn::Module {
 public:
  MlpImpl(int64_t in_features, int64_t hidden_features, int64_t out_features, double dropout = 0);

  at::Tensor forward(const at::Tensor& x);

  Linear hidden_layer;
  Linear output_layer;

 private:
  double dropout_;
};
TORCH_MODULE(Mlp);

class DropoutImpl : public torch::nn::Module {
 public:
  explicit DropoutImpl(double probability) : probability_(probability) {}

  at::Tensor forward(const at::Tensor& x);
  /// Returns the drop probability, which is 0 in evaluation mode.
  [[nodiscard]] double get_probability() const { return is_training() ? probability_ : 0; }

 private:
  double probability_;
};
TORCH_MODULE(Dropout);

/// Normalizes over the last dimension.
class LayerNormImpl : public torch::nn::Module {
 public:
  explicit LayerNormImpl(int64_t width, double initial_gain = 1);

  at::Tensor forward(const at::Tensor& x);
  /// Returns LayerNorm(residual + dropout(x)). Dropout applies only in training mode.
  at::Tensor add_and_normalize(const at::Tensor& x, const at::Tensor& residual, double dropout);

 private:
  at::Tensor weight_;
  at::Tensor bias_;
};
TORCH_MODULE(LayerNorm);

}  // namespace osgar::models
