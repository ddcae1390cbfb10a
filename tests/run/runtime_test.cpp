#include "run/runtime.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <atomic>

#include "base/resource_limits.h"

namespace osgar::testing {
namespace {

bool is_flushing_denormals() {
  const volatile float smallest_normal = std::numeric_limits<float>::min();
  return smallest_normal / 2 == 0;
}

int count_threads_flushing_denormals() {
  std::atomic<int> thread_count = 0;
  at::parallel_for(0, at::get_num_threads(), 1,
                   [&](int64_t, int64_t) { thread_count += is_flushing_denormals() ? 1 : 0; });
  return thread_count;
}

TEST(RuntimeGuard, RestoresThreadCountDenormalsDispatchAndGenerator) {
  const auto capture_state = [] {
    return std::tuple(at::get_num_threads(), count_threads_flushing_denormals(),
                      is_flushing_denormals(), ops::get_dispatch_options().force_reference,
                      at::globalContext().defaultGenerator(at::kCPU).current_seed());
  };
  const auto initial_state = capture_state();
  for (const int thread_count : {1, 2, 3}) {
    {
      const run::RuntimeGuard runtime_guard(
          {.device_name = "cpu", .thread_count = thread_count, .force_reference = true});
      at::manual_seed(12345);
      EXPECT_EQ(capture_state(),
                std::tuple(thread_count, thread_count, true, true, uint64_t{12345}));
    }
    EXPECT_EQ(capture_state(), initial_state);
  }
}

TEST(RuntimeGuard, LimitsThreadCountFarAboveCpuCount) {
  const int64_t cpu_count = query_resource_limits().cpu_count;
  const run::RuntimeGuard runtime_guard({.device_name = "cpu", .thread_count = 8 * cpu_count + 1});
  EXPECT_LE(at::get_num_threads(), cpu_count);
}

}  // namespace
}  // namespace osgar::testing
