// The kernels for NVIDIA GPUs. This is the only file that nvcc compiles.

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace osgar::ops::kernels {
namespace {

void check_cuda(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(error));
}

int get_device_attribute(cudaDeviceAttr attribute) {
  int device_index = 0, value = 0;
  check_cuda(cudaGetDevice(&device_index));
  check_cuda(cudaDeviceGetAttribute(&value, attribute, device_index));
  return value;
}

template <typename Arguments>
void launch_kernel(void (*kernel)(Arguments), dim3 grid, int thread_count, size_t shared_bytes,
                   cudaStream_t stream, const Arguments& args) {
  constexpr size_t kDefaultSharedBytes = 48 << 10;
  if (shared_bytes > kDefaultSharedBytes) {
    // The maximum, not shared_bytes: captured graphs hold launches of this kernel at other sizes.
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    get_device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)));
  }
  kernel<<<grid, thread_count, shared_bytes, stream>>>(args);
  check_cuda(cudaGetLastError());
}

template <typename T>
__device__ T* get_shared_memory() {
  extern __shared__ __align__(16) char shared_memory[];
  return reinterpret_cast<T*>(shared_memory);
}

}  // namespace
}  // namespace osgar::ops::kernels

#include "library.cuh"

namespace osgar::ops::kernels {

KernelLibrary load_device_kernels() try {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, adam_kernel));  // fails on an unsupported GPU
  return {.launch = launch_call,
          .max_shared_bytes =
              static_cast<size_t>(get_device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
          .has_bfloat16_gemm = get_device_attribute(cudaDevAttrComputeCapabilityMajor) >= 8,
          .is_tested = get_device_attribute(cudaDevAttrComputeCapabilityMajor) == 9};
} catch (const std::runtime_error& error) {
  cudaGetLastError();
  return {.error = error.what()};
}

}  // namespace osgar::ops::kernels
