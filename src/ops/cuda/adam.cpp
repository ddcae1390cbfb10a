#include "ops/cuda/ops.h"
#include "ops/cuda/step_context.h"

namespace osgar::ops::cuda {
namespace {

/// Adam on flat buffers: the update is one kernel, which also writes the bfloat16 weights.
class FlatAdam final : public Adam {
 public:
  FlatAdam(std::vector<Tensor> trained_parameters, const AdamOptions& adam_options,
           bool use_bfloat16)
      : Adam(std::move(trained_parameters), adam_options),
        context_(parameters, use_bfloat16),
        flat_exp_avg_(at::zeros_like(context_.buffers.values)),
        flat_exp_avg_sq_(at::zeros_like(context_.buffers.values)),
        one_(step_count.new_ones({1, 1})) {
    for (const Tensor& parameter : parameters) {
      exp_avg.push_back(ParameterBuffers::view_like(flat_exp_avg_, parameter));
      exp_avg_sq.push_back(ParameterBuffers::view_like(flat_exp_avg_sq_, parameter));
    }
  }

  void minimize(const ComputeLosses& compute_losses, const StepScalars& scalars) override {
    const ParameterBuffers& buffers = context_.buffers;
    // The bfloat16 copy is initialized here, since a checkpoint may be loaded after construction.
    if (!std::exchange(has_started_, true) && buffers.bfloat16_values.defined())
      buffers.bfloat16_values.copy_(buffers.values);
    context_.run_step(scalars.seed, [&] {
      std::vector<Tensor> gradients = compute_gradients(compute_losses());
      const at::NoGradGuard no_grad;
      context_.streams.join();
      for (size_t i = 0; i < gradients.size(); ++i) {
        if (!gradients[i].defined()) continue;
        gradients[i] = gradients[i].contiguous().view({1, -1});
        context_.gradient_queue.add_rows(gradients[i], parameters[i]);
      }
      // This job increments step_count without a separate launch.
      context_.gradient_queue.add_job(make_column_sum(one_, 1, step_count, /*accumulate=*/true));
      context_.gradient_queue.flush();
      update_parameters(scalars.learning_rate);
    });
  }

 private:
  /// Launches one kernel for each range of consecutive parameters that have a gradient.
  void update_parameters(const Tensor& learning_rate) const {
    const ParameterBuffers& buffers = context_.buffers;
    const Tensor grad_scale =
        options.clip_norm ? options.compute_clip_scale(buffers.grads.norm()) : Tensor();
    const bool is_coupled = options.decay_mode == WeightDecay::kCoupled;
    const auto kernel_options = make_arguments<kernels::AdamOptions>(
        AdamOptions::kBeta1, AdamOptions::kBeta2, options.epsilon,
        is_coupled ? options.weight_decay : 0, is_coupled ? 0 : options.weight_decay);
    for (size_t begin = 0, end = 0; begin < parameters.size(); begin = ++end) {
      while (end < parameters.size() && context_.gradient_queue.has_gradient(end))
        parameters[end++].unsafeGetTensorImpl()->bump_version();
      const int64_t element_count = buffers.offsets[end] - buffers.offsets[begin];
      if (element_count == 0) continue;
      const auto slice_buffer = [&](const Tensor& buffer) {
        return buffer.defined() ? buffer.narrow(0, buffers.offsets[begin], element_count) : buffer;
      };
      launch<kernels::Adam>(buffers.values, slice_buffer(buffers.values),
                            slice_buffer(buffers.grads), slice_buffer(flat_exp_avg_),
                            slice_buffer(flat_exp_avg_sq_), slice_buffer(buffers.bfloat16_values),
                            element_count, step_count, learning_rate, grad_scale, kernel_options);
    }
  }

  StepContext context_;
  Tensor flat_exp_avg_;
  Tensor flat_exp_avg_sq_;
  Tensor one_;
  bool has_started_ = false;
};

}  // namespace

bool supports_adam(const std::vector<Tensor>& parameters) {
  int64_t element_count = 0;
  for (const Tensor& parameter : parameters) {
    if (parameter.scalar_type() != at::kFloat || parameter.numel() == 0) return false;
    element_count += parameter.numel();
  }
  return is_indexable(element_count);
}

std::unique_ptr<Adam> create_adam(std::vector<Tensor> parameters, const AdamOptions& options,
                                  bool use_bfloat16) {
  return std::make_unique<FlatAdam>(std::move(parameters), options, use_bfloat16);
}

}  // namespace osgar::ops::cuda
