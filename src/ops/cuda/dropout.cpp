#include "ops/cuda/autograd.h"
#include "ops/cuda/ops.h"
#include "ops/cuda/step_context.h"

namespace osgar::ops::cuda {

bool supports_dropout(const Tensor& x) {
  return is_indexable(x.numel()) && x.numel() % kernels::kVectorSize == 0;
}

Tensor dropout(const Tensor& x, double rate) {
  const auto apply_mask = [state = DropoutState(rate, x.device())](const Tensor& input) -> Tensors {
    const Tensor output = input.new_empty(input.sizes());
    launch<kernels::ApplyDropout>(input, make_aligned(input), input.numel() / kernels::kVectorSize,
                                  state.get_arguments(), output);
    return {output};
  };
  return apply_differentiable({x}, [&]() -> ForwardResult {
    return {apply_mask(x), {}, [=](const BackwardInputs& inputs) {
              return apply_mask(inputs.grads[0]);
            }};
  })[0];
}

}  // namespace osgar::ops::cuda
