#include "ops/cuda/autograd.h"
#include "ops/cuda/gemm.h"
#include "ops/cuda/ops.h"
#include "ops/cuda/parameter_gradients.h"
#include "ops/cuda/step_context.h"
#include "torch_utils/precision.h"

namespace osgar::ops::cuda {
namespace {

Tensor view_rows(const Tensor& x) { return x.view({-1, x.size(-1)}); }

/// Returns `parameter` in `dtype`: the step's bfloat16 copy where there is one.
Tensor get_compute_copy(const Tensor& parameter, at::ScalarType dtype) {
  if (!parameter.defined() || parameter.scalar_type() == dtype) return parameter;
  const StepContext* context = StepContext::get_current();
  if (context != nullptr && context->buffers.bfloat16_values.defined() &&
      context->buffers.find_parameter(parameter)) {
    return ParameterBuffers::view_like(context->buffers.bfloat16_values, parameter);
  }
  return parameter.to(dtype);
}

/// Returns float32 for small layers even under autocast: a cast would add to their launch latency.
at::ScalarType select_compute_dtype(const Tensor& x, const std::vector<DenseLayer>& layers) {
  const auto is_small = [&](const DenseLayer& layer) {
    return is_small_layer(x.numel() / x.size(-1), layer.parameters.weight);
  };
  const bool prefers_float32 =
      x.scalar_type() == at::kFloat && std::ranges::all_of(layers, is_small);
  return torch_utils::AutocastGuard::is_enabled() && !prefers_float32 ? at::kBFloat16 : at::kFloat;
}

/// Returns activation(x weight^T + bias). All three have the same type, and x is contiguous.
Tensor apply_dense_layer(const Tensor& x, const Tensor& weight, const Tensor& bias,
                         Activation activation) {
  at::DimVector output_shape(x.sizes());
  output_shape.back() = weight.size(0);
  Tensor output = x.new_empty(output_shape);
  const Tensor rows = view_rows(x);
  Tensor output_rows = view_rows(output);
  if (uses_small_gemm(rows, weight)) {
    const Tensor contiguous_bias = bias.defined() ? bias.contiguous() : bias;
    kernels::SmallGemm gemm_job = make_small_gemm(rows, weight, rows.size(1), output);
    gemm_job.bias = DataPointer{contiguous_bias};
    gemm_job.relu = activation.relu;
    launch_call(x.device(), gemm_job);
  } else if (!bias.defined()) {
    at::mm_out(output_rows, rows, weight.t());
    if (activation.relu) output.relu_();
  } else if (activation.relu) {
    at::_addmm_activation_out(output_rows, bias, rows, weight.t());
  } else {
    at::addmm_out(output_rows, bias, rows, weight.t());
  }
  if (activation.dropout > 0) {
    const DropoutState dropout_state(activation.dropout, x.device());
    launch<kernels::ApplyDropout>(output, output, output.numel() / kernels::kVectorSize,
                                  dropout_state.get_arguments(), output);
  }
  return output;
}

/// The gradient of a layer's output before its activation.
struct LayerGradient {
  Tensor rows;
  Tensor bias_rows = rows;  // a matrix with the same column sums
};

/// Returns the gradient before `activation`, given the layer's `output` rows after it.
LayerGradient backpropagate_activation(const Tensor& grad, const Tensor& output,
                                       Activation activation) {
  if (!activation.relu) return {grad};
  // Dropout requires vector rows, so other widths need no scale.
  if (!has_vector_rows(grad)) return {at::threshold_backward(grad, output, 0)};
  LayerGradient gradient{
      at::empty_like(grad),
      grad.new_empty({kernels::ceil_div(grad.size(0), kernels::kReluRowsPerSlice), grad.size(1)},
                     at::kFloat)};
  launch<kernels::ReluBackward>(grad, grad, output, grad.size(0), grad.size(1),
                                1 / (1 - activation.dropout), gradient.rows, gradient.bias_rows);
  return gradient;
}

/// Returns the gradient of the layer's input rows `x`, before the `activation` that produced them.
LayerGradient backpropagate_input(const Tensor& grad, const Tensor& weight, const Tensor& x,
                                  Activation activation) {
  if (!uses_small_gemm(grad, weight))
    return backpropagate_activation(grad.mm(weight), x, activation);
  const Tensor grad_x = at::empty_like(x);
  kernels::SmallGemm gemm_job = make_small_gemm(grad, weight.t(), grad.size(1), grad_x);
  if (activation.relu) gemm_job.relu_output = DataPointer{x};
  gemm_job.dropout_scale = static_cast<float>(1 / (1 - activation.dropout));
  launch_call(x.device(), gemm_job);
  return {grad_x};
}

/// The tensors that forward saves for each layer, in order. The last output follows them.
enum SavedTensor : uint8_t {
  kSavedInput,
  kSavedComputeWeight,
  kSavedWeight,
  kSavedBias,
  kSavedPerLayer
};

Tensors backpropagate_layers(const BackwardInputs& inputs,
                             const std::vector<Activation>& activations) {
  Tensors grads(inputs.needs_grad.size());  // x, then each layer's weight and bias
  const Tensor& output = inputs.saved.back();
  LayerGradient grad =
      backpropagate_activation(view_rows(inputs.grads[0]),
                               output.defined() ? view_rows(output) : output, activations.back());
  for (size_t i = activations.size(); i-- > 0;) {
    const Tensor* saved = &inputs.saved[i * kSavedPerLayer];
    const Tensor x = view_rows(saved[kSavedInput]);
    if (inputs.needs_grad[2 * i + 1])
      grads[2 * i + 1] = compute_weight_gradient(grad.rows, x, saved[kSavedWeight]);
    if (inputs.needs_grad[2 * i + 2])
      grads[2 * i + 2] = sum_rows_into_gradient(grad.bias_rows, saved[kSavedBias]);
    if (i == 0 && !inputs.needs_grad[0]) return grads;
    grad = backpropagate_input(grad.rows, saved[kSavedComputeWeight], x,
                               i > 0 ? activations[i - 1] : Activation{});
  }
  grads[0] = grad.rows.view(inputs.saved[kSavedInput].sizes());
  return grads;
}

}  // namespace

bool supports_dense_layers(const Tensor& x, const std::vector<DenseLayer>& layers) {
  return is_indexable(x.numel()) && std::ranges::all_of(layers, [&](const DenseLayer& layer) {
           const auto& [weight, bias] = layer.parameters;
           return is_indexable(x.numel() / x.size(-1) * weight.size(0)) &&
                  is_indexable(weight.numel()) && (!bias.defined() || bias.dim() == 1) &&
                  (layer.activation.dropout == 0 || weight.size(0) % kernels::kVectorSize == 0);
         });
}

Tensor apply_dense_layers(const Tensor& x, const std::vector<DenseLayer>& layers) {
  const at::ScalarType dtype = select_compute_dtype(x, layers);
  Tensors inputs = {x};
  std::vector<Activation> activations;
  for (const auto& [parameters, activation] : layers) {
    inputs.insert(inputs.end(), {parameters.weight, parameters.bias});
    activations.push_back(activation);
  }
  return apply_differentiable(inputs, [&]() -> ForwardResult {
    Tensors saved;
    Tensor hidden = make_aligned(x.to(dtype));
    for (const auto& [parameters, activation] : layers) {
      const Tensor weight = get_compute_copy(parameters.weight, dtype);
      saved.insert(saved.end(), {hidden, weight, parameters.weight, parameters.bias});
      hidden =
          apply_dense_layer(hidden, weight, get_compute_copy(parameters.bias, dtype), activation);
    }
    saved.push_back(activations.back().relu ? hidden : Tensor());
    return {{hidden}, saved, [activations](const BackwardInputs& backward_inputs) {
              return backpropagate_layers(backward_inputs, activations);
            }};
  })[0];
}

}  // namespace osgar::ops::cuda
