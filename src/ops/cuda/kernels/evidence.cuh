#pragma once

#include "common.cuh"

// Eq. 10-12: the evidence of each scale and its fusion. One warp per clip, one lane per class.

namespace osgar::ops::kernels {
namespace {

struct ClassLane {
  int class_count;

  __device__ bool is_valid() const { return threadIdx.x < class_count; }
  __device__ float load(const float* values) const {
    return is_valid() && values ? values[blockIdx.x * class_count + threadIdx.x] : 0;
  }
  __device__ void store(float* values, float value) const {
    if (is_valid()) values[blockIdx.x * class_count + threadIdx.x] = value;
  }
  __device__ float compute_softplus(float x) const {
    return !is_valid() ? 0 : x > 20 ? x : log1pf(expf(x));
  }

  /// Returns weight x + bias, or weight^T x if `bias` is null.
  __device__ float apply_linear(const float* weight, const float* bias, float x) const {
    float sum = is_valid() && bias ? bias[threadIdx.x] : 0;
    for (int j = 0; j < class_count; ++j) {
      const float element = __shfl_sync(kFullMask, x, j);
      if (is_valid())
        sum +=
            element * weight[bias ? threadIdx.x * class_count + j : j * class_count + threadIdx.x];
    }
    return sum;
  }

  /// Writes the [C, C] weight gradient grad x^T, followed by the [C] bias gradient.
  __device__ void store_linear_grads(float* output, float grad, float x, float grad_bias) const {
    for (int j = 0; j < class_count; ++j) {
      const float value = grad * __shfl_sync(kFullMask, x, j);
      if (is_valid()) output[threadIdx.x * class_count + j] = value;
    }
    if (is_valid()) output[class_count * class_count + threadIdx.x] = grad_bias;
  }
};

__device__ inline float compute_sigmoid(float x) { return 1 / (1 + expf(-x)); }

/// The intermediate values of the fusion, which backward recomputes. Unused scales have zeros.
struct Fusion {
  float head_outputs[kMaxScaleCount] = {}, evidence[kMaxScaleCount] = {},
        attention[kMaxScaleCount] = {};
  float f[kMaxScaleCount] = {}, h[kMaxScaleCount] = {};
  float group_output, group_evidence, g, mixture = 0, fused_output;

  __device__ Fusion(const EvidenceInputs& inputs, ClassLane lane) {
    group_output = lane.load(inputs.group_output);
    group_evidence = lane.compute_softplus(group_output);
    g = lane.apply_linear(inputs.g_weight, inputs.g_bias, group_evidence);
    float scores[kMaxScaleCount], max_score = -INFINITY, sum = 0;
#pragma unroll
    for (int s = 0; s < kMaxScaleCount; ++s) {
      scores[s] = -INFINITY;
      if (s >= inputs.scale_count) continue;
      head_outputs[s] = lane.load(inputs.head_outputs[s]);
      evidence[s] = lane.compute_softplus(head_outputs[s]);
      f[s] = lane.apply_linear(inputs.f_weight, inputs.f_bias, evidence[s]);
      h[s] = lane.apply_linear(inputs.h_weight, inputs.h_bias, evidence[s]);
      scores[s] = reduce_warp_sum(f[s] * g);
      max_score = fmaxf(max_score, scores[s]);
    }
    for (int s = 0; s < kMaxScaleCount; ++s) sum += attention[s] = expf(scores[s] - max_score);
    for (int s = 0; s < kMaxScaleCount; ++s) mixture += (attention[s] /= sum) * h[s];
    fused_output = *inputs.gamma * mixture + group_evidence;
  }
};

__global__ void fuse_evidence_kernel(const FuseEvidence args) {
  const ClassLane lane{args.inputs.class_count};
  const Fusion fusion(args.inputs, lane);
#pragma unroll
  for (int s = 0; s < kMaxScaleCount; ++s)
    if (s < args.inputs.scale_count) lane.store(args.evidence.scales[s], fusion.evidence[s]);
  lane.store(args.evidence.group_scale, fusion.group_evidence);
  lane.store(args.evidence.fused, lane.compute_softplus(fusion.fused_output));
}

inline void launch(const FuseEvidence& args, cudaStream_t stream) {
  launch_kernel(fuse_evidence_kernel, args.inputs.clip_count, kWarpSize, 0, stream, args);
}

__global__ void fuse_evidence_backward_kernel(const FuseEvidenceBackward args) {
  const EvidenceInputs& inputs = args.inputs;
  const ClassLane lane{inputs.class_count};
  const Fusion fusion(inputs, lane);
  const float grad_fused =
      lane.load(args.grad_evidence.fused) * compute_sigmoid(fusion.fused_output);
  const float grad_mixture = *inputs.gamma * grad_fused,
              grad_gamma = reduce_warp_sum(grad_fused * fusion.mixture);
  const float f_adjoint = lane.apply_linear(inputs.f_weight, nullptr, fusion.g);
  const float h_adjoint = lane.apply_linear(inputs.h_weight, nullptr, grad_mixture);
  float grad_g = 0, f_input = 0, h_input = 0;
#pragma unroll
  for (int s = 0; s < kMaxScaleCount; ++s) {
    if (s >= inputs.scale_count) continue;
    const float grad_score =
        fusion.attention[s] * reduce_warp_sum(grad_mixture * (fusion.h[s] - fusion.mixture));
    const float grad = lane.load(args.grad_evidence.scales[s]) + grad_score * f_adjoint +
                       fusion.attention[s] * h_adjoint;
    lane.store(args.grad_heads.scales[s], grad * compute_sigmoid(fusion.head_outputs[s]));
    grad_g += grad_score * fusion.f[s];
    f_input += grad_score * fusion.evidence[s];
    h_input += fusion.attention[s] * fusion.evidence[s];
  }
  const float grad_group = lane.load(args.grad_evidence.group_scale) +
                           lane.apply_linear(inputs.g_weight, nullptr, grad_g) + grad_fused;
  lane.store(args.grad_heads.group_scale, grad_group * compute_sigmoid(fusion.group_output));

  const int layer_size = inputs.class_count * (inputs.class_count + 1);
  float* partial_grads = args.partial_grads + blockIdx.x * (3 * layer_size + 1);
  lane.store_linear_grads(partial_grads, fusion.g, f_input, 0);  // the softmax cancels f's bias
  lane.store_linear_grads(partial_grads + layer_size, grad_g, fusion.group_evidence, grad_g);
  lane.store_linear_grads(partial_grads + 2 * layer_size, grad_mixture, h_input, grad_mixture);
  if (threadIdx.x == 0) partial_grads[3 * layer_size] = grad_gamma;
}

inline void launch(const FuseEvidenceBackward& args, cudaStream_t stream) {
  launch_kernel(fuse_evidence_backward_kernel, args.inputs.clip_count, kWarpSize, 0, stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
