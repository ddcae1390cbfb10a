#pragma once

#include <c10/util/BFloat16.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

// The interface between host code and the kernels: one argument struct per kernel. It needs no
// CUDA header. T is the storage type, float or c10::BFloat16; arithmetic is always in float.
// Tensors are contiguous, 16-byte aligned and smaller than 2^31 elements.

namespace osgar::ops::kernels {

constexpr int kWarpSize = 32;
constexpr int kBlockSize = 256;
constexpr int kWarpsPerBlock = kBlockSize / kWarpSize;
constexpr int kVectorSize = 8;  // elements per load; tensor widths are multiples of it

template <typename Integer>
constexpr Integer ceil_div(Integer dividend, int divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// Random numbers that depend only on (*seed, call_index, element). A graph replay therefore draws
/// new ones, backward regenerates those of forward, and a resumed run needs no generator state.
struct RandomStream {
  const int64_t* seed = nullptr;  // in device memory
  int64_t call_index = 0;         // distinct for each random op under one seed
};

struct Dropout {
  RandomStream random_stream;
  float rate = 0;
};

/// Up to kCapacity independent jobs in one launch. Kernel parameters are limited to 4 KB.
template <typename Job, int kCapacity>
struct JobBatch {
  int job_count = 0;
  int end_blocks[kCapacity] = {};  // cumulative block counts
  Job jobs[kCapacity] = {};

  constexpr bool is_full() const { return job_count == kCapacity; }
  constexpr int get_first_block(int index) const { return index > 0 ? end_blocks[index - 1] : 0; }
  constexpr void append(const Job& job) {
    end_blocks[job_count] = get_first_block(job_count) + job.get_block_count();
    jobs[job_count++] = job;
  }
  /// Returns the index of the job that contains `block_index`.
  constexpr int find_job(int block_index) const {
    int low = 0;
    for (int high = job_count - 1; low < high;) {
      const int middle = (low + high) / 2;
      if (block_index < end_blocks[middle]) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }
};

/// output = dropout(x). `output` may alias `x`.
template <typename T>
struct ApplyDropout {
  const T* x;
  int vector_count;
  Dropout dropout;
  T* output;
};

constexpr int kReluRowsPerSlice = 128;

/// Backward of dropout(ReLU(x)), whose output is zero exactly where either removed an element.
template <typename T>
struct ReluBackward {
  const T *grad_output, *output;
  int row_count, width;
  float dropout_scale;
  T* grad_input;
  float* partial_sums;  // [ceil(row_count / kReluRowsPerSlice), width]: column sums of grad_input
};

struct AdamOptions {
  float beta1, beta2, epsilon;
  float l2_decay;         // Adam: added to the gradient
  float decoupled_decay;  // AdamW
};

/// One update of `element_count` elements, a multiple of 4. It resets `grads` to zero.
struct Adam {
  float *parameters, *grads, *exp_avg, *exp_avg_sq;
  c10::BFloat16* compute_copy;  // receives the new parameters; may be null
  int element_count;
  const float *step_count, *learning_rate;  // scalars; *step_count starts at 1
  const float* grad_scale;                  // scalar; null means 1
  AdamOptions options;
};

constexpr int kMaxNormWidth = 1024;

/// output = LayerNorm(residual + dropout(x)) on [row_count, width].
template <typename T>
struct AddNorm {
  const T *x, *residual;  // residual may be null
  const float *weight, *bias;
  int row_count, width;
  float epsilon;
  Dropout dropout;
  T *output, *normalized;
  float* inverse_stddev;  // [row_count]
};

constexpr size_t get_norm_backward_shared_bytes(int64_t width) {
  return sizeof(float) * 2 * kWarpsPerBlock * width;
}

template <typename T>
struct AddNormBackward {
  const T *grad_output, *normalized;
  const float *inverse_stddev, *weight;
  int row_count, width;
  Dropout dropout;
  int block_count;
  T *grad_x, *grad_residual;  // grad_residual may be null
  float* partial_grads;       // [block_count, 2, width]: sums to the gradients of weight and bias
};

constexpr int kMaxAttentionLength = 64;

/// qkv is [set_count, member_count, frame_count, 3, head_count, head_dim].
struct AttentionShape {
  int set_count, member_count, frame_count, head_count, head_dim;

  constexpr int get_block_count() const { return set_count * frame_count * head_count; }
  constexpr int get_pair_count() const { return member_count * member_count; }
  /// Returns the row stride of a tile, which is padded by 16 bytes to avoid bank conflicts.
  constexpr int get_tile_stride(int element_bytes) const { return head_dim + 16 / element_bytes; }
  /// Returns the shared memory size. `tile_count` is 3 for forward and 4 for backward.
  constexpr size_t get_shared_bytes(size_t tile_count, int element_bytes) const {
    return tile_count * member_count * get_tile_stride(element_bytes) * element_bytes +
           (tile_count - 1) * get_pair_count() * sizeof(float);
  }
};

template <typename T>
struct Attention {
  const T* qkv;
  const bool* present;  // [set_count, member_count]; may be null
  AttentionShape shape;
  Dropout dropout;
  T* output;
  float* probabilities;  // [block count, member_count, member_count], negated where dropped
};

template <typename T>
struct AttentionBackward {
  const T *grad_output, *qkv;
  const float* probabilities;
  AttentionShape shape;
  float dropout_scale;
  T* grad_qkv;
};

/// output[slice] += the sum of that slice's rows of x [row_count, width].
struct ColumnSum {
  const void* x;
  float* output;  // [ceil(row_count / rows_per_slice), width]
  int row_count, rows_per_slice, width, row_stride;
  bool is_bfloat16;
  bool is_vectorized;  // every row is aligned, and width is a multiple of kVectorSize
  bool accumulate;     // false: overwrites the output

  constexpr int get_row_lane_count() const {
    int lane_count = 1;
    while (lane_count < kWarpSize && 4 * lane_count < rows_per_slice) lane_count *= 2;
    return lane_count;
  }
  constexpr int get_blocks_per_slice() const {
    return ceil_div(width, kBlockSize / get_row_lane_count() * (is_vectorized ? kVectorSize : 1));
  }
  constexpr int get_block_count() const {
    return ceil_div(row_count, rows_per_slice) * get_blocks_per_slice();
  }
};
using ColumnSumBatch = JobBatch<ColumnSum, 88>;

/// keypoints is [clip_count, member_count, frame_count, joint_count, 2], NaN where not visible.
struct ClipShape {
  int clip_count, member_count, frame_count, joint_count;
};

/// The index of each transform's first random number, or -1 if the transform is disabled.
struct AugmentDrawOffsets {
  int flip, scale, stretch, shift, trim, drop_person;
};

struct AugmentLimits {
  float flip, scale, stretch, shift, trim, drop_person;
};

/// Gathers the clips at `indices` and applies ops::augment.
struct Augment {
  const float *keypoints, *frame_sizes;
  const int64_t *labels, *actions, *indices, *mirrored_joints, *mirrored_classes;
  ClipShape shape;  // of the output
  AugmentLimits limits;
  AugmentDrawOffsets offsets;
  bool sorts_people;
  const float* draws;  // null: drawn from `random_stream`
  RandomStream random_stream;
  float *output_keypoints, *output_frame_sizes;
  int64_t *output_labels, *output_actions;
};

struct FeatureArguments {
  const float *keypoints, *frame_sizes, *means, *stddevs;
  ClipShape shape;
  float* features;  // [B, N, T, J, channels]
  bool* present;    // [B, N]
};

constexpr size_t kMomentsBytes = 4 * sizeof(float);

struct JointFeatures : FeatureArguments {
  static constexpr size_t get_shared_bytes(ClipShape shape) {
    return shape.frame_count * (kMomentsBytes + shape.joint_count * sizeof(float) * 3);
  }
};

struct RelativeFeatures : FeatureArguments {
  bool mirror;

  static constexpr size_t get_shared_bytes(ClipShape shape) {
    return shape.member_count * ((shape.frame_count + shape.joint_count + 1) * kMomentsBytes +
                                 sizeof(float) * 2 * shape.frame_count * shape.joint_count);
  }
};

constexpr int kMaxScaleCount = 3;  // not counting the group scale
constexpr int kMaxFusedClassCount = kWarpSize;

struct EvidenceInputs {
  const float* head_outputs[kMaxScaleCount];  // each [B, C], before softplus
  const float* group_output;
  const float *f_weight, *f_bias, *g_weight, *g_bias, *h_weight, *h_bias, *gamma;
  int scale_count, clip_count, class_count;
};

/// One [B, C] tensor per scale. As an input, a null pointer means zeros.
struct EvidenceTensors {
  float* scales[kMaxScaleCount];
  float *group_scale, *fused;
};

struct FuseEvidence {
  EvidenceInputs inputs;
  EvidenceTensors evidence;
};

struct FuseEvidenceBackward {
  EvidenceInputs inputs;
  EvidenceTensors grad_evidence, grad_heads;
  float* partial_grads;  // [B, 3 C (C + 1) + 1]: sums to the gradients of f_weight .. gamma
};

constexpr int kJointFeatureCount = 8;
constexpr int kJointWidth = 32;

/// hidden[p, c] = ReLU(weight features[p, c] + bias[c]) for person p and (frame, joint) cell c.
template <typename T>
struct JointEmbedding {
  const float* features;  // [person_count, cell_count, 8]
  const float* weight;    // [32, 8]
  const float* bias;      // [cell_count, 32]
  int person_count, cell_count;
  T* hidden;  // [person_count, cell_count, 32]
};

template <typename T>
struct JointEmbeddingBackward {
  const T *grad_hidden, *hidden;
  const float* features;
  int person_count, cell_count;
  float* partial_grad_weight;  // [cell_count, 32, 8]
  float* grad_bias;
};

constexpr int kMaxLossInputCount = 8;
constexpr int kMaxLossClassCount = 128;
constexpr int kMaxMetricTermCount = 32;

struct ClassLossInput {
  const float* values;  // [B, C]
  bool is_evidence;     // false: logits
  float* loss;          // scalar; inputs of one term share it. Backward: the loss's gradient
  float* grad_values;   // backward only
};

struct ClassLosses {
  ClassLossInput inputs[kMaxLossInputCount];
  int input_count;
  const int64_t* labels;
  int clip_count, class_count;
};
struct ClassLossesBackward : ClassLosses {};

/// sums += clip_count (each term, the weighted sum of the terms, the accuracy).
struct StepMetrics {
  const float* logits;
  const int64_t* labels;
  int clip_count, class_count, term_count;
  double* sums;
  const float* terms[kMaxMetricTermCount] = {};
  float weights[kMaxMetricTermCount] = {};
};

/// tokens is [set_count, member_count, frame_count, width].
struct TokenShape {
  int set_count, member_count, frame_count, width;
};

/// output [set_count, width] = the mean over the present members and all frames.
template <typename T>
struct SetMean {
  const T* tokens;
  const bool* present;  // [set_count, member_count]; may be null
  TokenShape shape;
  float* output;
};

template <typename T>
struct SetMeanBackward {
  const float* grad_output;
  const bool* present;
  TokenShape shape;
  T* grad_tokens;
};

/// output [set_count, 3, width] = mean, maximum and standard deviation of the present members.
struct SetStatistics {
  const float* tokens;
  const bool* present;  // may be null
  TokenShape shape;     // frame_count is 1
  float variance_epsilon;
  float* output;
};

struct SetStatisticsBackward {
  const float *grad_output, *output, *tokens;
  const bool* present;
  TokenShape shape;
  float* grad_tokens;
};

/// slots is [set_count, group_count, frame_count, slot_count, width]. Member n has the slot
/// first_slot + n, which holds its token in its assigned group and zeros in the others.
struct SlotLayout {
  TokenShape shape;
  int group_count, slot_count, first_slot;
  const bool* present;           // may be null
  const int64_t* group_indices;  // [set_count, member_count]; null means group 0
};

template <typename T>
struct ScatterSlots {
  const T* tokens;
  SlotLayout layout;
  T* slots;
};

template <typename T>
struct GatherSlots {
  const T* slots;
  SlotLayout layout;
  T* tokens;
};

constexpr int kMaxKmeansPointCount = kWarpSize;

/// k-means on the rows of each set's similarity matrix.
template <typename T>
struct Subgroups {
  const T* tokens;
  const bool* present;  // may be null
  TokenShape shape;
  int group_count, iteration_count;
  float tolerance;
  int64_t* group_indices;  // [set_count, member_count], -1 if absent
};

/// A strided matrix [outer_count, depth].
struct GemmOperand {
  const float* data;
  int outer_count, outer_stride, depth_stride;
};

constexpr int kGemmTileHeight = 16;
constexpr int kGemmTileWidth = 32;

/// output[slice] = left right^T over one slice of the depth, followed by the epilogue. It is for
/// GEMMs so small that launch latency dominates.
struct SmallGemm {
  GemmOperand left, right;
  int depth, depth_per_slice;  // depth_per_slice is a multiple of 4, or at least depth
  float* output;               // [slice count, left.outer_count, right.outer_count]
  const float* bias = nullptr;
  const float* relu_output = nullptr;  // multiplies by dropout_scale where positive, else by 0
  float dropout_scale = 1;
  bool relu = false;

  constexpr int get_slice_count() const { return ceil_div(depth, depth_per_slice); }
  constexpr int get_block_count() const {
    return get_slice_count() * ceil_div(left.outer_count, kGemmTileHeight) *
           ceil_div(right.outer_count, kGemmTileWidth);
  }
};
using SmallGemmBatch = JobBatch<SmallGemm, 36>;

template <template <typename> class... Typed>
struct TypedKernels {
  template <typename... Untyped>
  using With = std::variant<Typed<float>..., Typed<c10::BFloat16>..., Untyped...>;
};

using KernelCall = TypedKernels<
    AddNorm, AddNormBackward, ApplyDropout, Attention, AttentionBackward, GatherSlots,
    JointEmbedding, JointEmbeddingBackward, ReluBackward, ScatterSlots, SetMean, SetMeanBackward,
    Subgroups>::With<Adam, Augment, ClassLosses, ClassLossesBackward, ColumnSumBatch, FuseEvidence,
                     FuseEvidenceBackward, JointFeatures, RelativeFeatures, SetStatistics,
                     SetStatisticsBackward, SmallGemm, SmallGemmBatch, StepMetrics>;

/// The kernels as compiled for one device.
struct KernelLibrary {
  /// Enqueues `call` on the cudaStream_t `stream`. Throws std::runtime_error if the launch fails.
  void (*launch)(const KernelCall& call, void* stream) = nullptr;
  size_t max_shared_bytes = 0;  // per block
  bool has_bfloat16_gemm = false;
  bool is_tested = false;  // the tests have passed on this GPU architecture
  std::string error;       // the reason that `launch` is null
};

/// Returns the kernels for the current CUDA device.
KernelLibrary load_device_kernels();

}  // namespace osgar::ops::kernels
