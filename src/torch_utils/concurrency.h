#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Stream.h>

#include <functional>
#include <vector>

namespace osgar::torch_utils {

/// Runs the work of a training step that the next kernel does not depend on, on separate streams.
/// Under capture, they become parallel branches of the CUDA graph.
class SideStreams {
 public:
  explicit SideStreams(at::Device device);

  /// Runs `body` on the next side stream, after the work enqueued so far on the current one.
  /// Retains `inputs`, which are the tensors that `body` reads.
  void fork(at::TensorList inputs, const std::function<void()>& body);

  /// Makes the current stream wait for every side stream of this step.
  void join();

  /// Keeps `tensors` allocated until end_step(). The allocator would otherwise reuse their memory
  /// on the stream that allocated it, while another stream still reads it.
  void retain(at::TensorList tensors) {
    retained_tensors_.insert(retained_tensors_.end(), tensors.begin(), tensors.end());
  }

  /// Makes these the streams of run_concurrently() on this thread, until end_step().
  void begin_step();

  /// Releases the retained tensors. Call join() first.
  void end_step();

 private:
  std::vector<c10::Stream> streams_;
  size_t fork_count_ = 0;
  SideStreams* previous_streams_ = nullptr;  // this thread's streams before begin_step()
  std::vector<at::Tensor> retained_tensors_;
};

using Task = std::function<std::vector<at::Tensor>()>;

/// Runs independent `tasks`, and returns their results concatenated in order. In a training step
/// on a GPU, each task and its backward pass run on a separate stream.
/// `inputs` must list every tensor that the tasks read, except parameters and buffers.
std::vector<at::Tensor> run_concurrently(at::TensorList inputs, const std::vector<Task>& tasks);

}  // namespace osgar::torch_utils
