#pragma once

#include "common.cuh"

namespace osgar::ops::kernels {
namespace {

constexpr int kAdamVectorSize = 4;

__global__ void adam_kernel(const Adam args) {
  constexpr int kSize = kAdamVectorSize;
  const int offset = get_global_index() * kSize;
  if (offset >= args.element_count) return;
  auto parameter = load_vector<kSize>(args.parameters + offset),
       grad = load_vector<kSize>(args.grads + offset);
  auto exp_avg = load_vector<kSize>(args.exp_avg + offset),
       exp_avg_sq = load_vector<kSize>(args.exp_avg_sq + offset);
  const AdamOptions options = args.options;
  const float learning_rate = *args.learning_rate,
              grad_scale = args.grad_scale ? *args.grad_scale : 1;
  const float step_size = learning_rate / -expm1f(*args.step_count * logf(options.beta1));
  const float bias_correction = rsqrtf(-expm1f(*args.step_count * logf(options.beta2)));
  for (int i = 0; i < kSize; ++i) {
    grad[i] = grad[i] * grad_scale + options.l2_decay * parameter[i];
    exp_avg[i] += (1 - options.beta1) * (grad[i] - exp_avg[i]);
    exp_avg_sq[i] += (1 - options.beta2) * (grad[i] * grad[i] - exp_avg_sq[i]);
    parameter[i] *= 1 - learning_rate * options.decoupled_decay;
    parameter[i] -=
        step_size * exp_avg[i] / (sqrtf(exp_avg_sq[i]) * bias_correction + options.epsilon);
  }
  store_vector(args.parameters + offset, parameter);
  store_vector(args.exp_avg + offset, exp_avg);
  store_vector(args.exp_avg_sq + offset, exp_avg_sq);
  store_vector(args.grads + offset, Array<float, kSize>{});
  if (args.compute_copy) store_vector(args.compute_copy + offset, parameter);
}

inline void launch(const Adam& args, cudaStream_t stream) {
  launch_kernel(adam_kernel, ceil_div(args.element_count / kAdamVectorSize, kBlockSize), kBlockSize,
                0, stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
