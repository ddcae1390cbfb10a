#include "osgar/models/layers/basic.h"

#include <cmath>

#include "ops/add_norm.h"
#include "ops/dropout.h"
#include "ops/mlp.h"
#include "torch_utils/precision.h"

namespace osgar::models {

using at::Tensor;

Tensor normalize_l2(const Tensor& x) {
  const Tensor x_float32 = torch_utils::promote_to_float32(x);
  return x_float32 * (x_float32 * x_float32).sum(-1, true).clamp_min(1e-12).rsqrt();
}

LinearImpl::LinearImpl(int64_t in_features, int64_t out_features, bool has_bias) {
  const double bound = 1 / std::sqrt(in_features);
  weight =
      register_parameter("weight", at::empty({out_features, in_features}).uniform_(-bound, bound));
  if (!has_bias) return;
  bias = register_parameter("bias", at::empty({out_features}).uniform_(-bound, bound));
}

Tensor LinearImpl::forward(const Tensor& x, bool apply_relu) {
  return ops::linear(x, weight, bias, {.relu = apply_relu});
}

void LinearImpl::init_xavier() {
  const at::NoGradGuard no_grad;
  const double bound = std::sqrt(6.0 / static_cast<double>(4 * weight.size(1)));  // D in, 3 D out
  weight.uniform_(-bound, bound);
  bias.zero_();
}

MlpImpl::MlpImpl(int64_t in_features, int64_t hidden_features, int64_t out_features, double dropout)
    : hidden_layer(register_module("hidden", Linear(in_features, hidden_features))),
      output_layer(register_module("output", Linear(hidden_features, out_features))),
      dropout_(dropout) {}

Tensor MlpImpl::forward(const Tensor& x) {
  return ops::mlp(x, hidden_layer->get_affine(), output_layer->get_affine(),
                  {.dropout = is_training() ? dropout_ : 0});
}

Tensor DropoutImpl::forward(const Tensor& x) { return ops::dropout(x, get_probability()); }

LayerNormImpl::LayerNormImpl(int64_t width, double initial_gain)
    : weight_(register_parameter("weight", at::full({width}, initial_gain))),
      bias_(register_parameter("bias", at::zeros({width}))) {}

Tensor LayerNormImpl::forward(const Tensor& x) {
  return ops::add_norm(x, {}, weight_, bias_, /*dropout=*/0);
}

Tensor LayerNormImpl::add_and_normalize(const Tensor& x, const Tensor& residual, double dropout) {
  return ops::add_norm(x, residual, weight_, bias_, is_training() ? dropout : 0);
}

}  // namespace osgar::models
