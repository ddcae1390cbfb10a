#pragma once

#include <cstdint>

namespace osgar::testing {

/// A fault to inject into the backward pass of attention.
enum class EmulatedFault : uint8_t { kNone, kWrongGradient, kLaunchError };

/// For its lifetime, makes ops on CPU tensors run the CUDA kernels on the emulator.
class EmulatorGuard {
 public:
  explicit EmulatorGuard(EmulatedFault fault = EmulatedFault::kNone);
  ~EmulatorGuard();
  EmulatorGuard(const EmulatorGuard&) = delete;
  EmulatorGuard& operator=(const EmulatorGuard&) = delete;

  /// Returns the number of kernels that the emulator has launched in this process.
  static int64_t get_launch_count();
};

}  // namespace osgar::testing
