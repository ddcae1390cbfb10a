#include "ops/reference/ops.h"

namespace osgar::ops::reference {
namespace {

/// Adam by ATen's fused operator, with separate tensors for each parameter.
class TensorListAdam final : public Adam {
 public:
  TensorListAdam(std::vector<Tensor> trained_parameters, const AdamOptions& adam_options)
      : Adam(std::move(trained_parameters), adam_options) {
    for (const Tensor& parameter : parameters) {
      exp_avg.push_back(at::zeros_like(parameter));
      exp_avg_sq.push_back(at::zeros_like(parameter));
    }
  }

  void minimize(const ComputeLosses& compute_losses, const StepScalars& scalars) override {
    const std::vector<Tensor> all_gradients = compute_gradients(compute_losses());
    const at::NoGradGuard no_grad;
    std::vector<Tensor> weights;
    std::vector<Tensor> gradients;
    std::vector<Tensor> first_moments;
    std::vector<Tensor> second_moments;
    for (size_t i = 0; i < all_gradients.size(); ++i) {
      if (!all_gradients[i].defined()) continue;
      weights.push_back(parameters[i]);
      // The operator reads raw memory on the CPU, and requires identical strides on CUDA.
      gradients.push_back(
          all_gradients[i].contiguous().as_strided(parameters[i].sizes(), parameters[i].strides()));
      first_moments.push_back(exp_avg[i]);
      second_moments.push_back(exp_avg_sq[i]);
    }
    if (options.clip_norm) {
      const Tensor gradient_norm = at::stack(at::_foreach_norm(gradients)).norm();
      // The scaling is out of place, since autograd may return one tensor for two parameters.
      gradients = at::_foreach_mul(gradients, options.compute_clip_scale(gradient_norm));
    }
    // The fused operator does not advance the version counters, which weight caches depend on.
    for (const Tensor& parameter : weights) parameter.unsafeGetTensorImpl()->bump_version();
    step_count.add_(1);
    const std::vector<Tensor> step_counts(weights.size(), step_count);
    if (options.decay_mode == WeightDecay::kCoupled) {
      at::_fused_adam_(weights, gradients, first_moments, second_moments, {}, step_counts,
                       scalars.learning_rate, AdamOptions::kBeta1, AdamOptions::kBeta2,
                       options.weight_decay, options.epsilon, /*amsgrad=*/false,
                       /*maximize=*/false);
    } else {
      at::_fused_adamw_(weights, gradients, first_moments, second_moments, {}, step_counts,
                        scalars.learning_rate, AdamOptions::kBeta1, AdamOptions::kBeta2,
                        options.weight_decay, options.epsilon, /*amsgrad=*/false,
                        /*maximize=*/false);
    }
  }
};

}  // namespace

std::unique_ptr<Adam> create_adam(std::vector<Tensor> parameters, const AdamOptions& options) {
  return std::make_unique<TensorListAdam>(std::move(parameters), options);
}

}  // namespace osgar::ops::reference
