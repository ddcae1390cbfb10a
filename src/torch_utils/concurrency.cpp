#include "torch_utils/concurrency.h"

#include <ATen/DeviceAccelerator.h>
#include <c10/core/StreamGuard.h>

#include "torch_utils/cuda_graph.h"

namespace osgar::torch_utils {
namespace {

using at::accelerator::getCurrentStream;

thread_local SideStreams* current_streams = nullptr;

}  // namespace

SideStreams::SideStreams(at::Device device) {
  constexpr int kStreamCount = 4;
  if (!device.is_cuda()) return;
  for (int i = 0; i < kStreamCount; ++i) streams_.push_back(get_pool_stream(device));
}

void SideStreams::fork(at::TensorList inputs, const std::function<void()>& body) {
  retain(inputs);
  if (streams_.empty()) return body();  // emulated CUDA kernels have no streams
  const c10::Stream stream = streams_[fork_count_++ % streams_.size()];
  wait_for_stream(stream, getCurrentStream(stream.device_index()));
  const c10::StreamGuard stream_guard(stream);
  body();
}

void SideStreams::join() {
  for (size_t i = 0; i < std::min(fork_count_, streams_.size()); ++i) {
    wait_for_stream(getCurrentStream(streams_[i].device_index()), streams_[i]);
  }
}

void SideStreams::begin_step() { previous_streams_ = std::exchange(current_streams, this); }

void SideStreams::end_step() {
  current_streams = previous_streams_;
  // Another network may share a pool stream, and must not reuse memory that this one still reads.
  for (const at::Tensor& tensor : retained_tensors_) {
    if (tensor.is_cuda()) tensor.record_stream(getCurrentStream(tensor.device().index()));
  }
  retained_tensors_.clear();
  fork_count_ = 0;
}

std::vector<at::Tensor> run_concurrently(at::TensorList inputs, const std::vector<Task>& tasks) {
  std::vector<std::vector<at::Tensor>> results(tasks.size());
  // The first task uses the current stream. It starts last, so that the others do not wait for it.
  for (size_t i = 1; i <= tasks.size(); ++i) {
    const size_t index = i % tasks.size();
    const auto run_task = [&] { results[index] = tasks[index](); };
    if (current_streams != nullptr && index > 0) {
      current_streams->fork(inputs, run_task);
      current_streams->retain(results[index]);
    } else {
      run_task();
    }
  }
  if (current_streams != nullptr) current_streams->join();
  std::vector<at::Tensor> outputs;
  for (const auto& result : results) outputs.insert(outputs.end(), result.begin(), result.end());
  return outputs;
}

}  // namespace osgar::torch_utils
