#include "ops/cpu/autograd.h"
#include "ops/cpu/matrix.h"
#include "ops/cpu/winograd.h"

namespace osgar::ops::cpu {
namespace {

/// Converts `x` [F, C, H, W] to contiguous [F, H, W, C].
Tensor to_channels_last(const Tensor& x) { return x.movedim(1, 3).contiguous(); }

struct FusedConv : torch::autograd::Function<FusedConv> {
  /// `x` and `residual` are [F, H, W, C].
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight,
                        const Tensor& bias, const std::optional<Tensor>& residual) {
    Tensor y =
        compute_convolution(x, weight.permute({2, 3, 1, 0}), {bias, residual.value_or(Tensor())});
    context->save_for_backward({x, weight, y});
    context->saved_data["has_residual"] = residual.has_value();
    return y;
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor dy = at::threshold_backward(gradients[0], saved[2], 0).contiguous();
    return {compute_convolution(dy, saved[1].permute({2, 3, 0, 1}), {.is_flipped = true}),
            compute_kernel_gradient(saved[0], dy).permute({3, 2, 0, 1}), dy.sum({0, 1, 2}),
            context->saved_data["has_residual"].toBool() ? dy : Tensor()};
  }
};

}  // namespace

bool supports_conv_relu(const Tensor& weight) {
  return weight.size(0) % kPanelWidth == 0 && weight.size(1) % kPanelWidth == 0;
}

Tensor conv_relu(const Tensor& x, const Tensor& weight, const Tensor& bias,
                 const Tensor& residual) {
  return FusedConv::apply(
             to_channels_last(x), weight, bias.contiguous(),
             residual.defined() ? std::optional(to_channels_last(residual)) : std::nullopt)
      .movedim(3, 1);
}

}  // namespace osgar::ops::cpu
