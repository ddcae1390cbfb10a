#pragma once

#include <ATen/ATen.h>
#include <c10/util/TypeCast.h>

#include "ops/cuda/kernel_registry.h"

namespace osgar::ops::cuda {

using at::Tensor;

/// Returns whether `element_count` is positive and fits the kernels' 32-bit indices.
constexpr bool is_indexable(int64_t element_count) {
  return element_count > 0 && element_count < (int64_t{1} << 30);
}

/// Returns whether `x` is indexable, and its width is a multiple of kVectorSize.
inline bool has_vector_rows(const Tensor& x) {
  return is_indexable(x.numel()) && x.size(-1) % kernels::kVectorSize == 0;
}

inline bool is_aligned(const Tensor& x) {
  return reinterpret_cast<uintptr_t>(x.const_data_ptr()) % 16 == 0;
}

/// Returns `x`, copied unless it is undefined, or is contiguous and 16-byte aligned.
inline Tensor make_aligned(const Tensor& x) {
  return !x.defined() || (x.is_contiguous() && is_aligned(x))
             ? x
             : x.clone(at::MemoryFormat::Contiguous);
}

inline int to_int(int64_t value) { return c10::checked_convert<int>(value, "int"); }

/// Converts to a pointer to the elements of a contiguous tensor, checking their type; to null for
/// an undefined tensor.
struct DataPointer {
  const Tensor& tensor;

  template <typename T>
  operator T*() const {
    if (!tensor.defined()) return nullptr;
    TORCH_INTERNAL_ASSERT(tensor.is_contiguous());
    return tensor.data_ptr<std::remove_const_t<T>>();
  }
};

/// Converts a host value to the type that kernel argument structs use for it.
template <typename Value>
auto to_kernel_argument(const Value& value) {
  if constexpr (std::is_same_v<Value, Tensor>) {
    return DataPointer{value};
  } else if constexpr (std::is_same_v<Value, int64_t>) {
    return to_int(value);
  } else if constexpr (std::is_same_v<Value, double>) {
    return static_cast<float>(value);
  } else {
    return value;
  }
}

/// Returns the struct `Arguments` with the converted `values` as its fields.
template <typename Arguments, typename... Values>
Arguments make_arguments(const Values&... values) {
  return {to_kernel_argument(values)...};
}

/// Enqueues `call` on the current stream of `device`.
void launch_call(at::Device device, const kernels::KernelCall& call);

/// Launches the kernel of `Arguments` on the device of `prototype`.
template <typename Arguments, typename... Values>
void launch(const Tensor& prototype, const Values&... values) {
  launch_call(prototype.device(), make_arguments<Arguments>(values...));
}

/// Launches the instantiation of `Arguments` for the element type of `prototype`.
template <template <typename> class Arguments, typename... Values>
void launch(const Tensor& prototype, const Values&... values) {
  if (prototype.scalar_type() == at::kBFloat16) {
    launch<Arguments<at::BFloat16>>(prototype, values...);
  } else {
    launch<Arguments<float>>(prototype, values...);
  }
}

/// Launches `jobs` in as few batches as possible.
template <typename Batch, typename Job>
void launch_batches(at::Device device, const std::vector<Job>& jobs) {
  Batch batch;
  for (const Job& job : jobs) {
    batch.append(job);
    if (batch.is_full() || &job == &jobs.back()) launch_call(device, std::exchange(batch, Batch()));
  }
}

}  // namespace osgar::ops::cuda
