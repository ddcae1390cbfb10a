#pragma once

#include "common.cuh"

// Cross-entropy, the evidential loss of eq. 15, and the metrics of a step. One thread per clip.

namespace osgar::ops::kernels {
namespace {

constexpr size_t kBlockSumSharedBytes = kWarpsPerBlock * sizeof(float);

/// Returns the sum of `value` over the block, to every thread. A kernel may call it once.
__device__ inline float reduce_block_sum(float value) {
  auto* partial_sums = get_shared_memory<float>();
  value = reduce_warp_sum(value);
  if (threadIdx.x % kWarpSize == 0) partial_sums[threadIdx.x / kWarpSize] = value;
  __syncthreads();
  float block_sum = 0;
  for (int warp = 0; warp < kWarpsPerBlock; ++warp) block_sum += partial_sums[warp];
  return block_sum;
}

/// Both losses are log(sum of the weights) - log(the label's weight), with the class weights
/// exp(logit - maximum) or evidence + 1.
struct ClassWeights {
  const float* values;
  bool is_evidence;
  float maximum = -INFINITY, sum = 0;

  __device__ ClassWeights(const ClassLossInput& input, int clip_index, int class_count)
      : values(input.values + clip_index * class_count), is_evidence(input.is_evidence) {
    for (int k = 0; k < class_count; ++k) maximum = fmaxf(maximum, values[k]);
    for (int k = 0; k < class_count; ++k) sum += get_weight(k);
  }
  __device__ float get_weight(int class_index) const {
    return is_evidence ? values[class_index] + 1 : expf(values[class_index] - maximum);
  }
  __device__ float compute_loss(int label) const {
    return logf(sum) - (is_evidence ? logf(get_weight(label)) : values[label] - maximum);
  }
  __device__ float compute_grad(int class_index, int label) const {
    return is_evidence ? 1 / sum - (class_index == label) / get_weight(class_index)
                       : get_weight(class_index) / sum - (class_index == label);
  }
};

/// Runs one block per input. The block of a term's first input computes that term's loss.
__global__ void class_losses_kernel(const __grid_constant__ ClassLosses args) {
  float* loss = args.inputs[blockIdx.x].loss;
  if (blockIdx.x > 0 && args.inputs[blockIdx.x - 1].loss == loss) return;
  int input_count = 1;
  while (blockIdx.x + input_count < args.input_count &&
         args.inputs[blockIdx.x + input_count].loss == loss)
    ++input_count;
  float sum = 0;
  for (int i = threadIdx.x; i < input_count * args.clip_count; i += kBlockSize) {
    const int clip_index = i % args.clip_count;
    sum += ClassWeights(args.inputs[blockIdx.x + i / args.clip_count], clip_index, args.class_count)
               .compute_loss(args.labels[clip_index]);
  }
  sum = reduce_block_sum(sum);
  if (threadIdx.x == 0) *loss = sum / args.clip_count;
}

inline void launch(const ClassLosses& args, cudaStream_t stream) {
  launch_kernel(class_losses_kernel, args.input_count, kBlockSize, kBlockSumSharedBytes, stream,
                args);
}

__global__ void class_losses_backward_kernel(const __grid_constant__ ClassLossesBackward args) {
  const ClassLossInput input = args.inputs[blockIdx.y];
  const int clip_index = get_global_index();
  if (clip_index >= args.clip_count) return;
  const int label = args.labels[clip_index];
  const float scale = *input.loss / args.clip_count;
  const ClassWeights weights(input, clip_index, args.class_count);
  for (int k = 0; k < args.class_count; ++k)
    input.grad_values[clip_index * args.class_count + k] = scale * weights.compute_grad(k, label);
}

inline void launch(const ClassLossesBackward& args, cudaStream_t stream) {
  launch_kernel(class_losses_backward_kernel,
                dim3(ceil_div(args.clip_count, kWarpSize), args.input_count), kWarpSize, 0, stream,
                args);
}

__global__ void step_metrics_kernel(const __grid_constant__ StepMetrics args) {
  const float term = threadIdx.x < args.term_count ? *args.terms[threadIdx.x] : 0;
  const float weight = threadIdx.x < args.term_count ? args.weights[threadIdx.x] : 0;
  const float loss = reduce_warp_sum(weight != 0 ? weight * term : 0);
  float correct_count = 0;
  for (int clip = threadIdx.x; clip < args.clip_count; clip += kBlockSize) {
    const float* logits = args.logits + clip * args.class_count;
    int top_class = 0;
    for (int k = 1; k < args.class_count; ++k)
      top_class = logits[k] > logits[top_class] ? k : top_class;
    correct_count += top_class == args.labels[clip];
  }
  correct_count = reduce_block_sum(correct_count);
  if (threadIdx.x < args.term_count) args.sums[threadIdx.x] += double{term} * args.clip_count;
  if (threadIdx.x > 0) return;
  args.sums[args.term_count] += double{loss} * args.clip_count;
  args.sums[args.term_count + 1] += correct_count;
}

inline void launch(const StepMetrics& args, cudaStream_t stream) {
  static_assert(kMaxMetricTermCount <= kWarpSize);
  launch_kernel(step_metrics_kernel, 1, kBlockSize, kBlockSumSharedBytes, stream, args);
}

}  // namespace
}  // namespace osgar::ops::kernels
