#include "ops/cuda/autograd.h"
#include "ops/cuda/ops.h"
#include "ops/cuda/parameter_gradients.h"

namespace osgar::ops::cuda {
namespace {

constexpr size_t kFusionParameterCount = 7;

/// Converts `inputs`: the head outputs, then the fusion parameters in the result's field order.
kernels::EvidenceInputs make_evidence_inputs(const Tensors& inputs) {
  const size_t scale_count = inputs.size() - kFusionParameterCount - 1;
  const auto get_pointer = [&](size_t index) -> const float* {
    return DataPointer{inputs[scale_count + index]};
  };
  kernels::EvidenceInputs arguments{{},
                                    get_pointer(0),
                                    get_pointer(1),
                                    get_pointer(2),
                                    get_pointer(3),
                                    get_pointer(4),
                                    get_pointer(5),
                                    get_pointer(6),
                                    get_pointer(7),
                                    static_cast<int>(scale_count),
                                    to_int(inputs[0].size(0)),
                                    to_int(inputs[0].size(1))};
  for (size_t i = 0; i < scale_count; ++i) arguments.head_outputs[i] = DataPointer{inputs[i]};
  return arguments;
}

/// Converts `tensors`: one tensor per head, optionally followed by the fused evidence.
kernels::EvidenceTensors make_evidence_tensors(const Tensors& tensors, size_t head_count) {
  kernels::EvidenceTensors arguments{.group_scale = DataPointer{tensors[head_count - 1]}};
  for (size_t i = 0; i + 1 < head_count; ++i) arguments.scales[i] = DataPointer{tensors[i]};
  if (tensors.size() > head_count) arguments.fused = DataPointer{tensors[head_count]};
  return arguments;
}

Tensors allocate_tensors(const Tensor& output, size_t tensor_count) {
  Tensors tensors(tensor_count);
  for (Tensor& tensor : tensors) tensor = output.new_empty(output.sizes());
  return tensors;
}

Tensors backpropagate_fusion(const BackwardInputs& inputs) {
  const Tensors& saved = inputs.saved;
  const size_t head_count = saved.size() - kFusionParameterCount;
  const int64_t class_count = saved[0].size(1);
  Tensors grads = allocate_tensors(saved[0], head_count);
  const Tensor partial_grads =
      saved[0].new_empty({saved[0].size(0), 3 * class_count * (class_count + 1) + 1});
  launch<kernels::FuseEvidenceBackward>(saved[0], make_evidence_inputs(saved),
                                        make_evidence_tensors(inputs.grads, head_count),
                                        make_evidence_tensors(grads, head_count), partial_grads);
  int64_t column = 0;
  for (size_t i = head_count; i < saved.size(); column += saved[i++].numel()) {
    const bool has_gradient = inputs.needs_grad[i] && inputs.grads.back().defined();
    grads.push_back(has_gradient ? sum_rows_into_gradient(
                                       partial_grads.narrow(1, column, saved[i].numel()), saved[i])
                                 : Tensor());
  }
  return grads;
}

}  // namespace

bool supports_fuse_evidence(const Tensors& head_outputs) {
  const int64_t class_count = head_outputs[0].size(1);
  return head_outputs.size() > 1 && head_outputs.size() <= kernels::kMaxScaleCount + 1 &&
         class_count <= kernels::kMaxFusedClassCount &&
         is_indexable(4 * head_outputs[0].numel() * class_count) &&
         std::ranges::all_of(
             head_outputs, [](const Tensor& output) { return output.scalar_type() == at::kFloat; });
}

Tensors fuse_evidence(const Tensors& head_outputs, const EvidenceFusion& fusion) {
  Tensors inputs = head_outputs;
  inputs.insert(inputs.end(), {fusion.f.weight, fusion.f.bias, fusion.g.weight, fusion.g.bias,
                               fusion.h.weight, fusion.h.bias, fusion.gamma});
  for (Tensor& input : inputs) input = input.contiguous();
  return apply_differentiable(inputs, [&]() -> ForwardResult {
    const Tensors evidence = allocate_tensors(head_outputs[0], head_outputs.size() + 1);
    launch<kernels::FuseEvidence>(head_outputs[0], make_evidence_inputs(inputs),
                                  make_evidence_tensors(evidence, head_outputs.size()));
    return {evidence, inputs, backpropagate_fusion};
  });
}

}  // namespace osgar::ops::cuda
