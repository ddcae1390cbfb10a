#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::torch_utils {

/// Returns the elements of `tensor` in row-major order, converted to `Value`, on the host.
template <typename Value>
std::vector<Value> to_vector(const at::Tensor& tensor) {
  const at::Tensor host_tensor =
      tensor.to(at::kCPU, c10::CppTypeToScalarType<Value>::value).contiguous();
  return {host_tensor.const_data_ptr<Value>(),
          host_tensor.const_data_ptr<Value>() + host_tensor.numel()};
}

}  // namespace osgar::torch_utils
