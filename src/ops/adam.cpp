#include "ops/adam.h"

#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>

#include "ops/backends.h"

namespace osgar::ops {

Tensor AdamOptions::compute_clip_scale(const Tensor& norm) const {
  return (clip_norm.value_or(INFINITY) / (norm + 1e-6)).clamp_max(1);
}

std::unique_ptr<Adam> Adam::create(std::vector<Tensor> parameters, const AdamOptions& options,
                                   bool use_bfloat16) {
  if (select_backend(parameters.at(0)) == Backend::kCuda && cuda::supports_adam(parameters)) {
    return cuda::create_adam(std::move(parameters), options, use_bfloat16);
  }
  return reference::create_adam(std::move(parameters), options);
}

Adam::Adam(std::vector<Tensor> trained_parameters, const AdamOptions& adam_options)
    : step_count(at::zeros({}, at::device(trained_parameters[0].device()).dtype(at::kFloat))),
      parameters(std::move(trained_parameters)),
      options(adam_options) {}

std::vector<Tensor> Adam::compute_gradients(const std::vector<WeightedLoss>& losses) {
  // Using each weight as its term's output gradient avoids the kernel launches of a weighted sum.
  std::vector<Tensor> roots;
  std::vector<Tensor> weights;
  for (const auto& [value, weight] : losses) {
    if (weight == 0 || !value.requires_grad()) continue;
    Tensor& weight_tensor = loss_weights_[{weight, value.scalar_type()}];
    if (!weight_tensor.defined()) weight_tensor = at::full({}, weight, value.options());
    roots.push_back(value);
    weights.push_back(weight_tensor);
  }
  // Backward runs on this thread, whose thread-local state the CUDA back end uses.
  c10::AutogradState& autograd_state = c10::AutogradState::get_tls_state();
  const auto restore_guard = c10::make_scope_exit(
      [&autograd_state, was_enabled = autograd_state.get_multithreading_enabled()] {
        autograd_state.set_multithreading_enabled(was_enabled);
      });
  autograd_state.set_multithreading_enabled(false);
  return torch::autograd::grad(roots, parameters, weights, /*retain_graph=*/false,
                               /*create_graph=*/false, /*allow_unused=*/true);
}

}  // namespace osgar::ops
