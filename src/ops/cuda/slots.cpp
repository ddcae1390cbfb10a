#include "ops/cuda/autograd.h"
#include "ops/cuda/ops.h"
#include "ops/cuda/tokens.h"

namespace osgar::ops::cuda {
namespace {

/// A kernels::SlotLayout that keeps its tensors allocated until the backward pass.
struct SlotSource {
  kernels::TokenShape shape;
  int64_t first_slot;
  Tensor present;
  Tensor group_indices;
};

int64_t count_slots(const std::vector<SlotInput>& inputs) {
  int64_t slot_count = 0;
  for (const SlotInput& input : inputs) slot_count += input.sets.get_slot_count();
  return slot_count;
}

}  // namespace

bool supports_scatter_slots(const std::vector<SlotInput>& inputs) {
  const SlotInput& first_input = inputs[0];
  return std::ranges::all_of(
             inputs, [](const SlotInput& input) { return is_padded(input.tokens, input.sets); }) &&
         is_indexable(first_input.tokens.numel() / first_input.sets.get_slot_count() *
                      count_slots(inputs) * first_input.partition.group_count);
}

Tensor scatter_slots(const std::vector<SlotInput>& inputs) {
  Tensors tokens;
  std::vector<SlotSource> sources;
  int64_t slot_count = 0;
  for (const auto& [values, sets, partition] : inputs) {
    tokens.push_back(values);
    sources.push_back({get_token_shape(values, sets), slot_count, get_slot_mask(sets),
                       make_aligned(partition.group_indices)});
    slot_count += sets.get_slot_count();
  }
  const int64_t group_count = inputs[0].partition.group_count;
  const auto get_layout = [=](const SlotSource& source) {
    return make_arguments<kernels::SlotLayout>(source.shape, group_count, slot_count,
                                               source.first_slot, source.present,
                                               source.group_indices);
  };
  const auto backward = [=](const BackwardInputs& backward_inputs) {
    const Tensor& grad = backward_inputs.grads[0];
    Tensors grads;
    for (const SlotSource& source : sources) {
      const kernels::TokenShape shape = source.shape;
      grads.push_back(grad.new_empty(
          {int64_t{shape.set_count} * shape.member_count, shape.frame_count, shape.width}));
      launch<kernels::GatherSlots>(grad, grad, get_layout(source), grads.back());
    }
    return grads;
  };
  return apply_differentiable(tokens, [&]() -> ForwardResult {
    const kernels::TokenShape shape = sources[0].shape;
    const Tensor slots = tokens[0].new_empty(
        {shape.set_count * group_count, shape.frame_count, slot_count * shape.width});
    for (size_t i = 0; i < sources.size(); ++i) {
      launch<kernels::ScatterSlots>(slots, make_aligned(tokens[i].to(slots.scalar_type())),
                                    get_layout(sources[i]), slots);
    }
    return {{slots}, {}, backward};
  })[0];
}

}  // namespace osgar::ops::cuda
