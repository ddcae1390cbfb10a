#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

namespace osgar::ops::cuda {

/// The parameters of a network as views of one flat buffer, with parallel buffers for the gradients
/// and the bfloat16 copies. Any view of a parameter has its counterparts at the same offset.
class ParameterBuffers {
 public:
  /// Moves the data of the float32 `parameters` into `values`.
  ParameterBuffers(const std::vector<at::Tensor>& parameters, bool use_bfloat16);

  /// Returns the index of the parameter that `tensor` is a view of, if any.
  [[nodiscard]] std::optional<size_t> find_parameter(const at::Tensor& tensor) const;

  /// Returns the part of `buffer` that corresponds to `view`, a view of a parameter.
  static at::Tensor view_like(const at::Tensor& buffer, const at::Tensor& view) {
    return buffer.as_strided(view.sizes(), view.strides(), view.storage_offset());
  }

  std::vector<int64_t> offsets;  // of each parameter, followed by the buffer size
  at::Tensor values;
  at::Tensor grads;            // zeros between steps
  at::Tensor bfloat16_values;  // undefined unless use_bfloat16
};

}  // namespace osgar::ops::cuda
