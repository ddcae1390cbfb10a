#include "ops/cuda/autograd.h"
#include "ops/cuda/ops.h"
#include "ops/cuda/parameter_gradients.h"
#include "torch_utils/precision.h"

namespace osgar::ops::cuda {

using kernels::kJointFeatureCount;
using kernels::kJointWidth;

bool supports_joint_embedding(const Tensor& features, const Affine& layer) {
  return features.dim() == 4 && features.scalar_type() == at::kFloat && !features.requires_grad() &&
         is_indexable(features.numel() / kJointFeatureCount * kJointWidth) &&
         layer.bias.dim() == 3 &&
         layer.weight.sizes() == at::IntArrayRef({kJointWidth, kJointFeatureCount}) &&
         layer.weight.scalar_type() == at::kFloat && layer.bias.scalar_type() == at::kFloat;
}

Tensor embed_joints(const Tensor& features, const Affine& layer) {
  const int64_t person_count = features.size(0);
  const int64_t cell_count = features.size(1) * features.size(2);
  const auto backward = [=](const BackwardInputs& inputs) -> Tensors {
    const Tensor &input = inputs.saved[0], &hidden = inputs.saved[1], &weight = inputs.saved[2];
    const Tensor partial_grad_weight = input.new_empty({cell_count, weight.numel()});
    const Tensor grad_bias = input.new_empty({input.size(1), input.size(2), kJointWidth});
    launch<kernels::JointEmbeddingBackward>(hidden, inputs.grads[0], hidden, input, person_count,
                                            cell_count, partial_grad_weight, grad_bias);
    return {inputs.needs_grad[0] ? sum_rows_into_gradient(partial_grad_weight, weight) : Tensor(),
            grad_bias};
  };
  return apply_differentiable({layer.weight, layer.bias}, [&]() -> ForwardResult {
    const Tensor input = make_aligned(features);
    const Tensor hidden =
        input.new_empty({person_count, input.size(1), input.size(2) * kJointWidth},
                        torch_utils::AutocastGuard::is_enabled() ? at::kBFloat16 : at::kFloat);
    launch<kernels::JointEmbedding>(hidden, input, make_aligned(layer.weight),
                                    make_aligned(layer.bias), person_count, cell_count, hidden);
    return {{hidden}, {input, hidden, layer.weight}, backward};
  })[0];
}

}  // namespace osgar::ops::cuda
