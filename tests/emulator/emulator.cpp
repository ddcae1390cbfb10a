#include "emulator/emulator.h"

#include <atomic>

#include "ops/cuda/kernel_registry.h"

// platform.h defines the CUDA built-ins that the kernels use, so it must be included first.
#include "emulator/platform.h"
#include "ops/cuda/kernels/library.cuh"

namespace osgar::testing {
namespace {

std::atomic<int64_t> launch_count = 0;
EmulatedFault injected_fault = EmulatedFault::kNone;

void launch_emulated(const ops::kernels::KernelCall& call, void* stream) {
  ++launch_count;
  const auto* attention_arguments = std::get_if<ops::kernels::AttentionBackward<float>>(&call);
  if (attention_arguments != nullptr && injected_fault != EmulatedFault::kNone) {
    if (injected_fault == EmulatedFault::kLaunchError)
      throw std::runtime_error("injected launch error");
    auto arguments = *attention_arguments;
    arguments.dropout_scale = 2;
    return ops::kernels::launch_call(arguments, stream);
  }
  ops::kernels::launch_call(call, stream);
}

}  // namespace

EmulatorGuard::EmulatorGuard(EmulatedFault fault) {
  injected_fault = fault;
  ops::cuda::set_host_kernels({.launch = launch_emulated,
                               .max_shared_bytes = emulator::kMaxSharedBytes,
                               .has_bfloat16_gemm = true});
}

EmulatorGuard::~EmulatorGuard() { ops::cuda::set_host_kernels({}); }

int64_t EmulatorGuard::get_launch_count() { return launch_count; }

}  // namespace osgar::testing
