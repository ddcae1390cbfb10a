#pragma once

#include <c10/core/Device.h>

#include "ops/cuda/kernels/arguments.h"

namespace osgar::ops::cuda {

/// Returns the CUDA kernels for tensors on `device`. Their `launch` is null if there are none.
const kernels::KernelLibrary& get_kernels(c10::Device device);

/// Makes `library` the kernels of CPU tensors, in all threads. Tests call it to install the
/// emulator; an empty `library` uninstalls it.
void set_host_kernels(kernels::KernelLibrary library);

}  // namespace osgar::ops::cuda
