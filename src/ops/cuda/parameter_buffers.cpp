#include "ops/cuda/parameter_buffers.h"

#include <ATen/ATen.h>

#include "ops/cuda/kernels/arguments.h"

namespace osgar::ops::cuda {

ParameterBuffers::ParameterBuffers(const std::vector<at::Tensor>& parameters, bool use_bfloat16)
    : offsets{0} {
  constexpr int kAlignment = 128;  // elements: 256 bytes in bfloat16, which cuBLAS prefers
  for (const at::Tensor& parameter : parameters)
    offsets.push_back(offsets.back() +
                      kernels::ceil_div(parameter.numel(), kAlignment) * kAlignment);
  const at::NoGradGuard no_grad;
  values = at::zeros({offsets.back()}, parameters[0].options());
  grads = at::zeros_like(values);
  if (use_bfloat16) bfloat16_values = at::zeros_like(values, at::kBFloat16);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const at::Tensor& parameter = parameters[i];
    parameter.set_data(
        values.narrow(0, offsets[i], parameter.numel()).view(parameter.sizes()).copy_(parameter));
  }
}

std::optional<size_t> ParameterBuffers::find_parameter(const at::Tensor& tensor) const {
  if (!tensor.is_alias_of(values)) return std::nullopt;
  return std::ranges::upper_bound(offsets, tensor.storage_offset()) - offsets.begin() - 1;
}

}  // namespace osgar::ops::cuda
