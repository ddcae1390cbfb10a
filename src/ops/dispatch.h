#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace osgar::ops {

/// Each op validates its arguments and calls one of these implementations. Tests require them to
/// agree. An op whose shape exceeds the limits of a kernel uses the reference.
enum class Backend : uint8_t {
  kReference,  // ATen operators: the definition, for any device and type, with fixed shapes
  kCpu,        // fused CPU kernels, for float32
  kCuda        // fused CUDA kernels, for float32 and bfloat16
};

struct DispatchOptions {
  bool force_reference = false;
  bool use_cuda_graphs = true;
};

/// Returns the options of the calling thread.
DispatchOptions& get_dispatch_options();

/// Sets DispatchOptions::force_reference on this thread for its lifetime.
class ReferenceBackendGuard {
 public:
  ReferenceBackendGuard();
  ~ReferenceBackendGuard();
  ReferenceBackendGuard(const ReferenceBackendGuard&) = delete;
  ReferenceBackendGuard& operator=(const ReferenceBackendGuard&) = delete;

 private:
  bool previous_value_;
};

/// Returns the back end for the device and type of `x`.
Backend select_backend(const at::Tensor& x);

/// Returns the name of the back end for `device`, with the reason if that is the reference.
std::string describe_backend(at::Device device);

/// Returns whether the back end of `device` has bfloat16 instructions. Without them, the CPU
/// kernels ignore AutocastGuard.
bool supports_bfloat16(at::Device device);

/// Returns whether a PackedLayout of tensors like `x` omits absent members. That makes shapes
/// depend on the data and reads the mask on the host, which a CUDA graph cannot replay.
bool uses_compact_layout(const at::Tensor& x);

/// Returns whether inference on `x` may cache values derived from weights, keyed by their version
/// counters. A CUDA graph would replay the cached value after the weights changed.
bool allows_weight_cache(const at::Tensor& x);

}  // namespace osgar::ops
