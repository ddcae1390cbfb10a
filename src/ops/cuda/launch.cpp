#include "ops/cuda/launch.h"

#include <c10/core/DeviceGuard.h>

#ifdef OSGAR_CUDA_KERNELS
#include <c10/cuda/CUDAStream.h>
#endif

namespace osgar::ops::cuda {

void launch_call(at::Device device, const kernels::KernelCall& call) {
  const c10::DeviceGuard device_guard(device);
  void* stream = nullptr;
#ifdef OSGAR_CUDA_KERNELS
  if (device.is_cuda()) stream = c10::cuda::getCurrentCUDAStream(device.index()).stream();
#endif
  get_kernels(device).launch(call, stream);
}

}  // namespace osgar::ops::cuda
