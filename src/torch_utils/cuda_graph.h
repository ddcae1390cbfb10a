#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include <functional>
#include <memory>

namespace osgar::torch_utils {

/// Returns a stream of LibTorch's pool for `device`; for the CPU, its only stream.
c10::Stream get_pool_stream(c10::Device device, bool is_high_priority = false);

/// Makes future work on `stream` wait for the work enqueued on `producer_stream` so far.
void wait_for_stream(c10::Stream stream, c10::Stream producer_stream);

/// Runs work with fixed shapes and addresses as one CUDA graph, on the current stream.
///
/// The first `warm_up_count` calls run eagerly, since libraries initialize on first use, and the
/// next one is captured. If capture fails, it logs a warning and runs eagerly from then on. It
/// always runs eagerly on the CPU, or if `is_enabled` is false.
class CudaGraphRunner {
 public:
  CudaGraphRunner(c10::Device device, int warm_up_count, bool is_enabled);
  ~CudaGraphRunner();
  CudaGraphRunner(const CudaGraphRunner&) = delete;
  CudaGraphRunner& operator=(const CudaGraphRunner&) = delete;

  /// `work` must enqueue the same operations in every call.
  void run(const std::function<void()>& work);

  [[nodiscard]] bool is_captured() const { return graph_ != nullptr; }

 private:
  class Graph;

  c10::Device device_;
  int calls_until_capture_;  // negative once no capture is pending
  std::unique_ptr<Graph> graph_;
};

}  // namespace osgar::torch_utils
