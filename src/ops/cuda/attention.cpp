#include "ops/cuda/autograd.h"
#include "ops/cuda/ops.h"
#include "ops/cuda/step_context.h"
#include "ops/cuda/tokens.h"

namespace osgar::ops::cuda {
namespace {

kernels::AttentionShape get_attention_shape(const Tensor& qkv, const PackedLayout& sets,
                                            int64_t head_count) {
  const kernels::TokenShape token_shape = get_token_shape(qkv, sets);
  return make_arguments<kernels::AttentionShape>(token_shape.set_count, token_shape.member_count,
                                                 token_shape.frame_count, head_count,
                                                 token_shape.width / 3 / head_count);
}

}  // namespace

bool supports_self_attention(const Tensor& qkv, const PackedLayout& sets, int64_t head_count) {
  if (!is_padded(qkv, sets) || sets.get_slot_count() > kernels::kMaxAttentionLength) return false;
  const kernels::AttentionShape shape = get_attention_shape(qkv, sets, head_count);
  return shape.head_dim % kernels::kVectorSize == 0 &&
         shape.get_shared_bytes(4, to_int(qkv.element_size())) <=
             get_kernels(qkv.device()).max_shared_bytes;
}

Tensor self_attention(const Tensor& qkv, const PackedLayout& sets, int64_t head_count,
                      double dropout) {
  const kernels::AttentionShape shape = get_attention_shape(qkv, sets, head_count);
  const auto backward = [=](const BackwardInputs& inputs) -> Tensors {
    const Tensor grad = at::empty_like(inputs.saved[0]);
    launch<kernels::AttentionBackward>(grad, inputs.grads[0], inputs.saved[0], inputs.saved[1],
                                       shape, 1 / (1 - dropout), grad);
    return {grad};
  };
  return apply_differentiable({qkv}, [&]() -> ForwardResult {
    const Tensor input = make_aligned(qkv);
    at::DimVector output_shape(qkv.sizes());
    output_shape.back() /= 3;
    const Tensor output = qkv.new_empty(output_shape);
    const Tensor probabilities =
        qkv.new_empty({shape.get_block_count(), shape.get_pair_count()}, at::kFloat);
    const DropoutState dropout_state(dropout, qkv.device());
    launch<kernels::Attention>(qkv, input, get_slot_mask(sets), shape,
                               dropout_state.get_arguments(), output, probabilities);
    return {{output}, {input, probabilities}, backward};
  })[0];
}

}  // namespace osgar::ops::cuda
