#include "ops/cuda/autograd.h"

#include <torch/csrc/autograd/custom_function.h>

#include "ops/cuda/launch.h"

namespace osgar::ops::cuda {
namespace {

using torch::autograd::AutogradContext;

struct BackwardClosure : torch::CustomClassHolder {
  std::function<Tensors(const BackwardInputs&)> function;
  std::vector<bool> is_input_defined;
};

struct KernelFunction : torch::autograd::Function<KernelFunction> {
  static Tensors forward(AutogradContext* context, at::TensorList /*defined_inputs*/,
                         const ForwardResult* result,
                         const c10::intrusive_ptr<BackwardClosure>& closure) {
    context->set_materialize_grads(false);
    context->save_for_backward(result->saved);
    context->saved_data["closure"] = at::IValue::make_capsule(closure);
    return result->outputs;
  }

  static Tensors backward(AutogradContext* context, Tensors grads) {
    const ForwardGuard forward_guard;
    const auto closure = c10::static_intrusive_pointer_cast<BackwardClosure>(
        context->saved_data["closure"].toCapsule());
    std::ranges::transform(grads, grads.begin(), make_aligned);
    BackwardInputs inputs{grads, context->get_saved_variables()};
    size_t edge_index = 0;
    for (const bool is_defined : closure->is_input_defined)
      inputs.needs_grad.push_back(is_defined && context->needs_input_grad(edge_index++));
    const Tensors all_grads = std::ranges::any_of(grads, &Tensor::defined)
                                  ? closure->function(inputs)
                                  : Tensors(inputs.needs_grad.size());
    Tensors defined_grads;
    for (size_t i = 0; i < all_grads.size(); ++i) {
      if (closure->is_input_defined[i]) defined_grads.push_back(all_grads[i]);
    }
    defined_grads.resize(defined_grads.size() + 2);  // for forward's other two arguments
    return defined_grads;
  }
};

}  // namespace

Tensors apply_differentiable(const Tensors& inputs, const std::function<ForwardResult()>& forward) {
  ForwardResult result = [&] {
    const ForwardGuard forward_guard;
    return forward();
  }();
  if (!at::GradMode::is_enabled()) return result.outputs;
  const auto closure = c10::make_intrusive<BackwardClosure>();
  closure->function = std::move(result.backward);
  Tensors defined_inputs;
  for (const Tensor& input : inputs) {
    closure->is_input_defined.push_back(input.defined());
    if (input.defined()) defined_inputs.push_back(input);
  }
  return KernelFunction::apply(at::TensorList(defined_inputs), &result, closure);
}

}  // namespace osgar::ops::cuda
