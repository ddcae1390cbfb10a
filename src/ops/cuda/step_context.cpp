#include "ops/cuda/step_context.h"

#include <c10/util/ScopeExit.h>

#include "torch_utils/random.h"

namespace osgar::ops::cuda {
namespace {

thread_local StepContext* current_context = nullptr;

}  // namespace

StepContext* StepContext::get_current() { return current_context; }

StepContext* StepContext::find_gradient_owner(const Tensor& view) {
  const bool is_owner = current_context != nullptr && view.is_contiguous() &&
                        current_context->buffers.find_parameter(view);
  return is_owner ? current_context : nullptr;
}

RandomState StepContext::create_random_state(at::Device device) {
  if (current_context == nullptr)
    return {at::empty({}, at::device(device).dtype(at::kLong))
                .random_(torch_utils::get_generator(device))};
  ++current_context->random_state_.call_index;
  return current_context->random_state_;
}

void StepContext::run_step(const Tensor& seed, const std::function<void()>& step) {
  random_state_ = {seed};
  streams.begin_step();
  const auto step_guard =
      c10::make_scope_exit([this, previous_context = std::exchange(current_context, this)] {
        current_context = previous_context;
        gradient_queue.end_step();
        streams.end_step();
      });
  step();
}

}  // namespace osgar::ops::cuda
