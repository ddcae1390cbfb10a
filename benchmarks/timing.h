#pragma once

#include <ATen/DeviceAccelerator.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "osgar/base/progress.h"

namespace osgar {

/// Returns the median wall time of `workload`, including the wait for `device` after each call.
inline double measure_median_milliseconds(const std::function<void()>& workload,
                                          int64_t warm_up_count, int64_t repeat_count,
                                          at::Device device) {
  std::vector<double> durations_ms;
  for (int64_t i = -warm_up_count; i < repeat_count; ++i) {
    const Stopwatch stopwatch;
    workload();
    if (device.is_cuda()) at::accelerator::synchronizeDevice(device.index());
    if (i >= 0) durations_ms.push_back(1e3 * stopwatch.get_elapsed_seconds());
  }
  std::ranges::sort(durations_ms);
  return durations_ms[durations_ms.size() / 2];
}

}  // namespace osgar
