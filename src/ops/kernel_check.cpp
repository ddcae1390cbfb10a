#include "ops/kernel_check.h"

#include <ATen/ATen.h>

#include "base/log.h"
#include "ops/cuda/kernel_registry.h"
#include "ops/dispatch.h"

namespace osgar::ops {
namespace {

/// Throws std::runtime_error naming the first result that differs. A result that is not finite on
/// the reference back end is skipped: its cause is the input, which the caller reports.
void compare_results(const NamedTensors& actual, const NamedTensors& expected, double tolerance) {
  const auto compute_norm = [](const at::Tensor& x) { return x.norm().item<double>(); };
  double max_norm = 0;  // sets an absolute tolerance, for results that are zero in exact arithmetic
  for (const auto& [name, value] : expected) max_norm = std::max(max_norm, compute_norm(value));
  for (const auto& [name, value] : expected) {
    const double max_error = tolerance * (compute_norm(value) + max_norm / 50);
    const double error = compute_norm(actual.at(name) - value);
    if (!std::isfinite(max_error) || error <= max_error) continue;
    throw std::runtime_error(
        c10::str(name, " differs from the reference by ", error, " > ", max_error, " in L2 norm"));
  }
}

}  // namespace

bool uses_untested_kernels(at::Device device) {
  const kernels::KernelLibrary& library = cuda::get_kernels(device);
  return !get_dispatch_options().force_reference && library.launch != nullptr && !library.is_tested;
}

void check_kernels(at::Device device, double tolerance,
                   const std::function<NamedTensors()>& compute_results) {
  if (!uses_untested_kernels(device)) return;
  const NamedTensors expected = [&] {
    const ReferenceBackendGuard reference_guard;
    return compute_results();
  }();
  try {
    compare_results(compute_results(), expected, tolerance);
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    log::warn(
        "the CUDA kernels failed their check on this device: {}. Using the reference back end; "
        "if that fails too, restart with backend=reference.",
        message.substr(0, message.find('\n')));
    get_dispatch_options().force_reference = true;
  }
}

}  // namespace osgar::ops
