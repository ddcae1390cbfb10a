#pragma once

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>

namespace osgar::torch_utils {

/// Within its scope, if `enabled`, GEMMs on this thread may round their operands to
/// bfloat16 and accumulate in float32. On a GPU, activations are then stored in bfloat16 too.
class AutocastGuard {
 public:
  explicit AutocastGuard(bool enabled);
  ~AutocastGuard();
  AutocastGuard(const AutocastGuard&) = delete;
  AutocastGuard& operator=(const AutocastGuard&) = delete;

  static bool is_enabled();

  /// Sets the device type of ATen's autocast: CUDA, or the CPU while CUDA kernels are emulated.
  static void set_device_type(at::DeviceType type);

 private:
  at::DeviceType device_type_;
  bool was_enabled_;
  bool was_torch_enabled_;
  bool was_torch_cache_enabled_;
  at::ScalarType previous_torch_dtype_;
};

/// Disables bfloat16 and TF32 GEMMs on this thread for its lifetime.
class Float32Guard {
  AutocastGuard no_bfloat16_{false};
  at::NoTF32Guard no_tf32_;
};

/// Within its scope, ATen's CUDA operators are deterministic, and cuBLAS and cuDNN use TF32 only
/// if `allow_tf32`. The settings are process-wide, so it changes them only for a CUDA `device`.
class CudaMathGuard {
 public:
  CudaMathGuard(at::Device device, bool allow_tf32);
  ~CudaMathGuard();
  CudaMathGuard(const CudaMathGuard&) = delete;
  CudaMathGuard& operator=(const CudaMathGuard&) = delete;

 private:
  std::vector<at::Float32Precision> previous_precisions_;  // empty if nothing was changed
  std::string previous_matmul_precision_;
  bool was_deterministic_ = at::globalContext().deterministicAlgorithms();
  bool was_warn_only_ = at::globalContext().deterministicAlgorithmsWarnOnly();
  bool was_fill_enabled_ = at::globalContext().deterministicFillUninitializedMemory();
};

/// Returns `x` in float32, or unchanged if its type is wider.
at::Tensor promote_to_float32(const at::Tensor& x);

}  // namespace osgar::torch_utils
