#include "ops/cuda/autograd.h"
#include "ops/cuda/ops.h"
#include "ops/cuda/parameter_gradients.h"
#include "ops/cuda/step_context.h"

namespace osgar::ops::cuda {

bool supports_add_norm(const Tensor& x) {
  return has_vector_rows(x) && x.size(-1) <= kernels::kMaxNormWidth &&
         kernels::get_norm_backward_shared_bytes(x.size(-1)) <=
             get_kernels(x.device()).max_shared_bytes;
}

Tensor add_norm(const Tensor& x, const Tensor& residual, const Tensor& weight, const Tensor& bias,
                double dropout) {
  const int64_t width = x.size(-1);
  const int64_t row_count = x.numel() / width;
  const DropoutState dropout_state(dropout, x.device());
  const auto backward = [=](const BackwardInputs& inputs) -> Tensors {
    constexpr int64_t kMaxBlockCount = 512;
    const Tensor &normalized = inputs.saved[0], &inverse_stddev = inputs.saved[1];
    const int64_t block_count =
        std::min(kernels::ceil_div(row_count, kernels::kWarpsPerBlock), kMaxBlockCount);
    const Tensor grad_x = at::empty_like(normalized);
    const Tensor grad_residual =
        inputs.needs_grad[1] && dropout > 0 ? at::empty_like(normalized) : Tensor();
    const Tensor partial_grads = inverse_stddev.new_empty({block_count, 2, width});
    launch<kernels::AddNormBackward>(normalized, inputs.grads[0], normalized, inverse_stddev,
                                     make_aligned(inputs.saved[2]), row_count, width,
                                     dropout_state.get_arguments(), block_count, grad_x,
                                     grad_residual, partial_grads);
    return {
        grad_x, dropout > 0 ? grad_residual : grad_x,
        inputs.needs_grad[2] ? sum_rows_into_gradient(partial_grads.select(1, 0), inputs.saved[2])
                             : Tensor(),
        inputs.needs_grad[3] ? sum_rows_into_gradient(partial_grads.select(1, 1), inputs.saved[3])
                             : Tensor()};
  };
  return apply_differentiable({x, residual, weight, bias}, [&]() -> ForwardResult {
    const Tensor output = x.new_empty(x.sizes());
    const Tensor normalized = at::empty_like(output);
    const Tensor inverse_stddev = x.new_empty({row_count}, at::kFloat);
    launch<kernels::AddNorm>(
        x, make_aligned(x),
        residual.defined() ? make_aligned(residual.to(x.scalar_type())) : Tensor(),
        make_aligned(weight), make_aligned(bias), row_count, width, kNormEpsilon,
        dropout_state.get_arguments(), output, normalized, inverse_stddev);
    return {{output}, {normalized, inverse_stddev, weight, bias}, backward};
  })[0];
}

}  // namespace osgar::ops::cuda
