#include "ops/cuda/autograd.h"
#include "ops/cuda/ops.h"
#include "ops/cuda/tokens.h"

namespace osgar::ops::cuda {

bool supports_set_pooling(const Tensor& tokens, const PackedLayout& sets) {
  return is_padded(tokens, sets) && is_indexable(3 * sets.get_set_count() * tokens.size(-1));
}

Tensor pool_set_mean(const Tensor& tokens, const PackedLayout& sets) {
  const kernels::TokenShape shape = get_token_shape(tokens, sets);
  const Tensor present = get_slot_mask(sets);
  const auto backward = [=, sizes = tokens.sizes().vec(),
                         options = tokens.options()](const BackwardInputs& inputs) -> Tensors {
    const Tensor grad = at::empty(sizes, options);
    launch<kernels::SetMeanBackward>(grad, inputs.grads[0], present, shape, grad);
    return {grad};
  };
  return apply_differentiable({tokens}, [&]() -> ForwardResult {
    const Tensor output = tokens.new_empty({shape.set_count, shape.width}, at::kFloat);
    launch<kernels::SetMean>(tokens, make_aligned(tokens), present, shape, output);
    return {{output}, {}, backward};
  })[0];
}

Tensor pool_set_statistics(const Tensor& tokens, const PackedLayout& sets) {
  const kernels::TokenShape shape = get_token_shape(tokens, sets);
  const Tensor present = get_slot_mask(sets);
  const auto backward = [=](const BackwardInputs& inputs) -> Tensors {
    const Tensor grad = at::empty_like(inputs.saved[1]);
    launch<kernels::SetStatisticsBackward>(grad, inputs.grads[0], inputs.saved[0], inputs.saved[1],
                                           present, shape, grad);
    return {grad};
  };
  return apply_differentiable({tokens}, [&]() -> ForwardResult {
    const Tensor input = tokens.contiguous();
    const Tensor output = tokens.new_empty({shape.set_count, 3 * tokens.size(1)});
    launch<kernels::SetStatistics>(input, input, present, shape, kSetVarianceEpsilon, output);
    return {{output}, {output, input}, backward};
  })[0];
}

}  // namespace osgar::ops::cuda
