#include "ops/slot_mlp.h"

#include "ops/backends.h"
#include "ops/validation.h"

namespace osgar::ops {

Tensor slot_mlp(const std::vector<SlotInput>& inputs, const Affine& fc1, const Affine& fc2) {
  const SlotInput& first_input = inputs.at(0);
  std::vector<int64_t> widths;
  for (const SlotInput& input : inputs) {
    check_tokens("slot_mlp", input.tokens, input.sets, 3);
    TORCH_CHECK(input.tokens.sizes().slice(1) == first_input.tokens.sizes().slice(1) &&
                    input.sets.get_set_count() == first_input.sets.get_set_count() &&
                    input.partition.group_count == first_input.partition.group_count,
                "slot_mlp: input ", widths.size(), " (tokens ", input.tokens.sizes(),
                ") differs from input 0 in its set, group or frame count, or width");
    widths.push_back(input.sets.get_slot_count() * input.tokens.size(2));
  }
  check_affine("slot_mlp", c10::sum_integers(widths), fc1.weight, fc1.bias);

  const Backend backend = select_backend(first_input.tokens);
  if (backend == Backend::kCuda && cuda::supports_scatter_slots(inputs))
    return mlp(cuda::scatter_slots(inputs), fc1, fc2);
  const auto weights =
      inputs.size() > 1 ? fc1.weight.split_with_sizes(widths, 1) : std::vector{fc1.weight};
  Tensor gemm_sum;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool uses_cpu_kernel = backend == Backend::kCpu && inputs[i].sets.is_compact();
    const Tensor gemm_output =
        (uses_cpu_kernel ? cpu::slot_linear : reference::slot_linear)(inputs[i], weights[i]);
    gemm_sum = i > 0 ? gemm_sum + gemm_output : gemm_output;
  }
  return linear((gemm_sum + fc1.bias).relu(), fc2.weight, fc2.bias);
}

}  // namespace osgar::ops
