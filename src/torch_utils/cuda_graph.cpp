#include "torch_utils/cuda_graph.h"

#include <ATen/DeviceAccelerator.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "base/log.h"
#include "torch_utils/random.h"

#ifdef OSGAR_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>

// Its header, ATen/cuda/CUDAContextLight.h, needs the headers of cuBLAS, cuSPARSE and cuSOLVER.
namespace at::cuda {
void clearCublasWorkspaces();
}
#endif

namespace osgar::torch_utils {

c10::Stream get_pool_stream(c10::Device device, bool is_high_priority) {
  if (!device.is_cuda()) return c10::Stream(c10::Stream::DEFAULT, device);
  return c10::impl::VirtualGuardImpl(device.type())
      .getStreamFromGlobalPool(device, is_high_priority);
}

void wait_for_stream(c10::Stream stream, c10::Stream producer_stream) {
  if (stream == producer_stream) return;
  c10::Event event(producer_stream.device_type());
  event.record(producer_stream);
  event.block(stream);
}

#ifdef OSGAR_CUDA

class CudaGraphRunner::Graph {
 public:
  /// Returns null if `work` cannot be captured. Either way, `work` has not been executed.
  static std::unique_ptr<Graph> capture(c10::Device device, const std::function<void()>& work) {
    // A failed capture leaves the generator in capture mode, so keep a copy of its state.
    at::Generator generator = get_generator(device);
    const at::Generator previous_state = generator.clone();
    at::accelerator::synchronizeDevice(device.index());
    // cuBLAS has one workspace per stream. Clearing them before and after gives each graph its own,
    // so graphs can replay concurrently even if they were captured on the same streams.
    at::cuda::clearCublasWorkspaces();
    c10::cuda::CUDACachingAllocator::emptyCache();  // capture cannot free the warm-up's memory
    const c10::StreamGuard stream_guard(get_pool_stream(device, /*is_high_priority=*/true));
    auto graph = std::make_unique<Graph>();
    const auto pool = at::cuda::graph_pool_handle();
    const std::string work_error = catch_error([&] {
      graph->graph_.capture_begin(pool, cudaStreamCaptureModeThreadLocal);
      work();
    });
    const std::string end_error = catch_error([&] { graph->graph_.capture_end(); });
    at::cuda::clearCublasWorkspaces();
    if (work_error.empty() && end_error.empty()) {
      at::accelerator::synchronizeDevice(device.index());  // capture_begin enqueues work
      return graph;
    }
    log::warn("CUDA graph capture failed, so the kernels are launched eagerly: {}",
              work_error.empty() ? end_error : work_error);
    generator.graphsafe_set_state(previous_state);
    if (end_error.empty()) return nullptr;
    // A capture that fails to end leaves the allocator in capture mode, and pointing at the graph.
    catch_error([&] {
      c10::cuda::CUDACachingAllocator::endAllocateToPool(device.index(), pool);
      c10::cuda::CUDACachingAllocator::releasePool(device.index(), pool);
    });
    std::ignore = graph.release();
    return nullptr;
  }

  void replay() { graph_.replay(); }

 private:
  /// Returns the first line of the exception that `action` throws, or an empty string.
  static std::string catch_error(const std::function<void()>& action) {
    try {
      action();
      return "";
    } catch (const std::exception& error) {
      const std::string message = error.what();
      return message.substr(0, message.find('\n'));
    }
  }

  at::cuda::CUDAGraph graph_;
};

#else

class CudaGraphRunner::Graph {
 public:
  static std::unique_ptr<Graph> capture(c10::Device /*device*/,
                                        const std::function<void()>& /*work*/) {
    log::warn("osgar was built without the CUDA headers, so it cannot use CUDA graphs");
    return nullptr;
  }
  void replay() {}
};

#endif

CudaGraphRunner::CudaGraphRunner(c10::Device device, int warm_up_count, bool is_enabled)
    : device_(device), calls_until_capture_(device.is_cuda() && is_enabled ? warm_up_count : -1) {}

CudaGraphRunner::~CudaGraphRunner() = default;

void CudaGraphRunner::run(const std::function<void()>& work) {
  if (calls_until_capture_ == 0) graph_ = Graph::capture(device_, work);
  if (calls_until_capture_ >= 0) --calls_until_capture_;
  if (graph_) return graph_->replay();
  work();
}

}  // namespace osgar::torch_utils
