#include "ops/cuda/kernel_registry.h"

#include <c10/core/DeviceGuard.h>

#include <map>
#include <mutex>

#include "torch_utils/precision.h"

namespace osgar::ops {

#ifndef OSGAR_CUDA_KERNELS
kernels::KernelLibrary kernels::load_device_kernels() {
  return {.error = "osgar was built without nvcc"};
}
#endif

namespace cuda {
namespace {

kernels::KernelLibrary& get_host_kernels() {
  static kernels::KernelLibrary library;
  return library;
}

}  // namespace

const kernels::KernelLibrary& get_kernels(c10::Device device) {
  if (!device.is_cuda()) return get_host_kernels();
  static std::mutex mutex;
  static std::map<c10::DeviceIndex, kernels::KernelLibrary> libraries;
  const std::scoped_lock lock(mutex);
  const auto [iterator, is_new] = libraries.try_emplace(device.index());
  if (is_new) {
    const c10::DeviceGuard device_guard(device);
    iterator->second = kernels::load_device_kernels();
  }
  return iterator->second;
}

void set_host_kernels(kernels::KernelLibrary library) {
  torch_utils::AutocastGuard::set_device_type(library.launch != nullptr ? at::kCPU : at::kCUDA);
  get_host_kernels() = std::move(library);
}

}  // namespace cuda
}  // namespace osgar::ops
