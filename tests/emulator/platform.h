#pragma once

// Runs CUDA kernel source on the CPU, for tests. Each thread of a block is a fiber that runs until
// its next barrier or shuffle. Blocks alternate the order of their threads and shared memory starts
// as NaN, so a missing barrier or an uninitialized read gives a wrong result on every run.
// It cannot detect races between streams, or a kernel that needs too many registers.

#include <c10/util/StringUtil.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <csetjmp>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#pragma GCC diagnostic ignored "-Wsign-compare"  // thread indices are unsigned, as in CUDA

#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(...)

struct dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1) : x(width), y(height) {}
  unsigned x, y;
};
using cudaStream_t = void*;
using std::isnan, std::max, std::min;
inline thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr unsigned kMaxThreadCount = 1024;
constexpr size_t kStackBytes = (64 << 10) + 320;  // not a power of two, to avoid cache conflicts
constexpr int kGuardBytes = 256;                  // after the shared memory
constexpr size_t kMaxSharedBytes = 99 << 10;      // as on consumer GPUs

struct Barrier {
  unsigned expected_count = 0, arrived_count = 0, generation = 0;
};

/// Fibers start through ucontext, but switch by _longjmp, which makes no system call.
struct Fiber {
  std::unique_ptr<char[]> stack;
  jmp_buf context;
  bool is_finished;
};

struct Block {
  std::function<void()> kernel;
  jmp_buf scheduler_context;
  std::vector<Fiber> fibers = std::vector<Fiber>(kMaxThreadCount);
  Barrier barrier;
  std::array<Barrier, 32> warp_barriers;
  std::array<uint32_t, kMaxThreadCount> shuffle_values;
  std::vector<char> shared_memory;
  unsigned running_count = 0;
  uint64_t event_count = 0;  // arrivals and exits; constant over a scheduler pass means deadlock
};
inline thread_local Block block;

[[gnu::noinline]] inline void switch_context(jmp_buf source_context, jmp_buf target_context) {
  if (_setjmp(source_context) == 0) _longjmp(target_context, 1);
}

inline void wait_at_barrier(Barrier& barrier) {
  const unsigned generation = barrier.generation;
  ++block.event_count;
  if (++barrier.arrived_count == barrier.expected_count) {
    barrier.arrived_count = 0;
    ++barrier.generation;
  }
  do {
    switch_context(block.fibers[threadIdx.x].context, block.scheduler_context);
  } while (barrier.generation == generation);
}

/// Runs the kernel for this fiber's thread index, once per block.
inline void run_fiber() {
  Fiber& fiber = block.fibers[threadIdx.x];
  while (true) {
    switch_context(fiber.context, block.scheduler_context);
    block.kernel();
    fiber.is_finished = true;
    --block.running_count;
    ++block.event_count;
  }
}

[[gnu::noinline]] inline void start_fiber(Fiber& fiber) {
  fiber.stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fiber.stack.get(), .ss_flags = 0, .ss_size = kStackBytes};
  makecontext(&context, run_fiber, 0);
  if (_setjmp(block.scheduler_context) == 0) setcontext(&context);
}

inline void run_block(size_t shared_bytes, bool reverse_order) {
  const unsigned thread_count = block.running_count = blockDim.x;
  block.barrier = {thread_count};
  block.warp_barriers.fill({32});
  block.shared_memory.assign(shared_bytes + kGuardBytes, '\xff');
  for (threadIdx.x = 0; threadIdx.x < thread_count; ++threadIdx.x) {
    Fiber& fiber = block.fibers[threadIdx.x];
    if (!fiber.stack) start_fiber(fiber);
    fiber.is_finished = false;
  }
  while (block.running_count > 0) {
    const uint64_t event_count = block.event_count;
    for (unsigned i = 0; i < thread_count; ++i) {
      threadIdx.x = reverse_order ? thread_count - 1 - i : i;
      if (Fiber& fiber = block.fibers[threadIdx.x]; !fiber.is_finished)
        switch_context(block.scheduler_context, fiber.context);
    }
    if (block.event_count != event_count) continue;
    for (Fiber& fiber : block.fibers) fiber.stack.reset();
    throw std::logic_error(c10::str("deadlock: divergent barrier in block ", blockIdx.x));
  }
  if (std::count(block.shared_memory.end() - kGuardBytes, block.shared_memory.end(), '\xff') !=
      kGuardBytes) {
    throw std::logic_error(c10::str("shared memory overflow beyond ", shared_bytes, " bytes"));
  }
}

inline void run_grid(dim3 grid_size, unsigned thread_count, size_t shared_bytes,
                     std::function<void()> kernel) {
  if (thread_count % 32 != 0 || thread_count > kMaxThreadCount || grid_size.x == 0 ||
      grid_size.y == 0 || grid_size.y > 65535 || shared_bytes > kMaxSharedBytes)
    throw std::invalid_argument(c10::str("invalid launch configuration: grid ", grid_size.x, " x ",
                                         grid_size.y, ", thread_count ", thread_count,
                                         ", shared_bytes ", shared_bytes));
  gridDim = grid_size, blockDim = thread_count, block.kernel = std::move(kernel);
  for (blockIdx.y = 0; blockIdx.y < grid_size.y; ++blockIdx.y)
    for (blockIdx.x = 0; blockIdx.x < grid_size.x; ++blockIdx.x)
      run_block(shared_bytes, blockIdx.x % 2);
}

}  // namespace emulator

inline void __syncthreads() { emulator::wait_at_barrier(emulator::block.barrier); }
inline void __syncwarp() {
  emulator::wait_at_barrier(emulator::block.warp_barriers[threadIdx.x / 32]);
}

template <typename T>
T __shfl_sync(unsigned /*mask*/, T value, int source_lane) {
  emulator::block.shuffle_values[threadIdx.x] = std::bit_cast<uint32_t>(value);
  __syncwarp();
  const uint32_t source_bits = emulator::block.shuffle_values[threadIdx.x / 32 * 32 + source_lane];
  __syncwarp();
  return std::bit_cast<T>(source_bits);
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask) {
  return __shfl_sync(mask, value, (threadIdx.x % 32) ^ lane_mask);
}

inline float __fdividef(float x, float y) { return x / y; }

inline float rsqrtf(float x) { return 1 / std::sqrt(x); }

template <typename Arguments>
void launch_kernel(void (*kernel)(Arguments), dim3 grid_size, int thread_count, size_t shared_bytes,
                   cudaStream_t /*stream*/, const Arguments& args) {
  emulator::run_grid(grid_size, thread_count, shared_bytes, [&] { kernel(args); });
}

template <typename T>
T* get_shared_memory() {
  return reinterpret_cast<T*>(emulator::block.shared_memory.data());
}
