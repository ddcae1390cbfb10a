#pragma once

#include "ops/cuda/gradient_queue.h"
#include "torch_utils/concurrency.h"

namespace osgar::ops::cuda {

/// A kernels::RandomStream that keeps its seed allocated until the backward pass.
struct RandomState {
  Tensor seed;
  int64_t call_index = 0;

  [[nodiscard]] kernels::RandomStream get_stream() const { return {DataPointer{seed}, call_index}; }
};

/// The state that ops share during a training step. Outside one, they run on the current stream,
/// cast weights as needed, and return all gradients through autograd.
class StepContext {
 public:
  StepContext(const std::vector<Tensor>& parameters, bool use_bfloat16)
      : buffers(parameters, use_bfloat16),
        gradient_queue(buffers),
        streams(buffers.values.device()) {}
  StepContext(const StepContext&) = delete;
  StepContext& operator=(const StepContext&) = delete;

  /// Returns the context of the step that this thread is running, or null.
  static StepContext* get_current();

  /// Returns get_current() if the gradient of `view` can be written to its buffer, else null.
  static StepContext* find_gradient_owner(const Tensor& view);

  /// Returns random state for one op on `device`. Outside a step it is seeded by get_generator().
  static RandomState create_random_state(at::Device device);

  /// Runs `step` with this context current, and with `seed` for its random ops.
  void run_step(const Tensor& seed, const std::function<void()>& step);

  ParameterBuffers buffers;
  GradientQueue gradient_queue;
  torch_utils::SideStreams streams;

 private:
  RandomState random_state_;
};

/// The arguments of one dropout mask, which forward and backward both generate.
struct DropoutState {
  DropoutState(double dropout_rate, at::Device device)
      : rate(dropout_rate),
        random_state(rate > 0 ? StepContext::create_random_state(device) : RandomState{}) {}

  [[nodiscard]] kernels::Dropout get_arguments() const {
    return {random_state.get_stream(), static_cast<float>(rate)};
  }

  double rate;
  RandomState random_state;
};

}  // namespace osgar::ops::cuda
