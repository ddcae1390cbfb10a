#pragma once

#include <ATen/Parallel.h>
#include <c10/core/DeviceGuard.h>

#include <cfenv>

#include "ops/dispatch.h"
#include "osgar/config/section.h"

namespace osgar::run {

/// Holds the hardware and scheduling options, which are excluded from Config::get_identity().
struct RuntimeConfig {
  std::string device_name = "auto";     // cpu, cuda or cuda:N; auto is cuda if available
  std::optional<int64_t> thread_count;  // unset: one per core that the process may use
  bool force_reference = false;         // disables the fused kernels
  bool use_cuda_graphs = true;
  std::optional<int64_t> parallel_network_count;  // unset: limited only by the hardware
  double checkpoint_seconds = 15;
};

RuntimeConfig read_runtime_config(ConfigSection& root);

/// Applies the device, thread count and dispatch options of `config` and flushes denormals to zero.
/// The destructor restores the previous state, including that of the default CPU generator.
class RuntimeGuard {
 public:
  /// Throws UserError if `config.device_name` is unavailable.
  explicit RuntimeGuard(const RuntimeConfig& config);
  ~RuntimeGuard();

  [[nodiscard]] c10::Device get_device() const { return device_guard_.current_device(); }

 private:
  c10::DeviceGuard device_guard_;  // neither copyable nor movable
  int previous_omp_dynamic_;
  int previous_thread_count_ = at::get_num_threads();
  ops::DispatchOptions previous_dispatch_options_ = ops::get_dispatch_options();
  at::Tensor previous_generator_state_;
  std::vector<std::fenv_t> previous_fenvs_;  // by thread index
};

}  // namespace osgar::run
