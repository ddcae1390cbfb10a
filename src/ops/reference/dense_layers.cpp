#include "ops/reference/ops.h"

namespace osgar::ops::reference {

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Activation activation) {
  const Tensor y =
      bias.defined() && bias.dim() > 1 ? at::linear(x, weight) + bias : at::linear(x, weight, bias);
  return activation.relu ? at::dropout(y.relu(), activation.dropout, /*train=*/true) : y;
}

Tensor mlp(const Tensor& x, const Affine& fc1, const Affine& fc2, MlpOptions options) {
  const Tensor hidden =
      ops::linear(x, fc1.weight, fc1.bias, {.relu = true, .dropout = options.dropout});
  return ops::linear(options.concatenate ? hidden.flatten(-2) : hidden, fc2.weight, fc2.bias);
}

Tensor slot_linear(const SlotInput& input, const Tensor& weight) {
  const auto& [group_indices, group_count] = input.partition;
  Tensor slots = input.sets.unpack(input.tokens).transpose(1, 2).unsqueeze(1);  // [B, 1, T, N, D]
  if (group_indices.defined()) {
    const Tensor group_ids = at::arange(group_count, group_indices.options()).unsqueeze(1);
    const Tensor is_member = group_indices.unsqueeze(1) == group_ids;  // [B, M, N]
    slots = slots * is_member.unsqueeze(2).unsqueeze(-1);
  }
  return at::linear(slots.flatten(3).flatten(0, 1), weight);
}

}  // namespace osgar::ops::reference
