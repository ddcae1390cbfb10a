#include "ops/dispatch.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/DeviceGuard.h>

#include <utility>

#include "ops/cpu/kernel.h"
#include "ops/cuda/kernel_registry.h"

namespace osgar::ops {

DispatchOptions& get_dispatch_options() {
  thread_local DispatchOptions options;
  return options;
}

ReferenceBackendGuard::ReferenceBackendGuard()
    : previous_value_(std::exchange(get_dispatch_options().force_reference, true)) {}

ReferenceBackendGuard::~ReferenceBackendGuard() {
  get_dispatch_options().force_reference = previous_value_;
}

Backend select_backend(const at::Tensor& x) {
  if (get_dispatch_options().force_reference) return Backend::kReference;
  const bool is_float32 = x.scalar_type() == at::kFloat;
  if (cuda::get_kernels(x.device()).launch != nullptr) {
    return is_float32 || x.scalar_type() == at::kBFloat16 ? Backend::kCuda : Backend::kReference;
  }
  return x.is_cpu() && is_float32 ? Backend::kCpu : Backend::kReference;
}

std::string describe_backend(at::Device device) {
  if (get_dispatch_options().force_reference) return "reference";
  const kernels::KernelLibrary& library = cuda::get_kernels(device);
  if (library.launch != nullptr)
    return device.is_cuda() ? "CUDA kernels" : "CUDA kernels, emulated";
  return device.is_cuda() ? "reference (" + library.error + ")" : "CPU kernels";
}

bool supports_bfloat16(at::Device device) {
  const kernels::KernelLibrary& library = cuda::get_kernels(device);
  if (library.launch != nullptr) return library.has_bfloat16_gemm;
  if (!device.is_cuda()) return OSGAR_CPU_HAS("avx512bf16");
  // This hook tests the current device for sm_80 or later, and requires no CUDA header.
  const c10::DeviceGuard device_guard(device);
  return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
}

bool uses_compact_layout(const at::Tensor& x) { return select_backend(x) == Backend::kCpu; }

bool allows_weight_cache(const at::Tensor& x) { return select_backend(x) == Backend::kCpu; }

}  // namespace osgar::ops
