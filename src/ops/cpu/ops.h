#pragma once

#include <ATen/ATen.h>

#include "ops/add_norm.h"
#include "ops/augment.h"
#include "ops/keypoint_features.h"
#include "ops/kmeans.h"
#include "ops/slot_mlp.h"
#include "osgar/ops/linear.h"

/// The fused float32 kernels for the CPU. ops/<op>.h documents each op, and ops/<op>.cpp has
/// validated the arguments. A PackedLayout must be compact.
namespace osgar::ops::cpu {

using at::Tensor;

Tensor add_norm(const Tensor& x, const Tensor& residual, const Tensor& weight, const Tensor& bias,
                double dropout);
Tensor self_attention(const Tensor& qkv, const PackedLayout& sets, int64_t head_count,
                      double dropout);
Tensor dropout(const Tensor& x, double rate);
Tensor compute_gram_matrix(const Tensor& vectors);
Tensor compute_joint_features(const Tensor& keypoints, const Tensor& frame_size, const Tensor& mean,
                              const Tensor& stddev);
Tensor compute_relative_features(const Tensor& keypoints, const Tensor& frame_size, bool mirror,
                                 const Tensor& mean, const Tensor& stddev);
Tensor kmeans(const Tensor& points, const Tensor& present, int64_t cluster_count);
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Activation activation);
Tensor matmul(const Tensor& left, const Tensor& right);
Tensor slot_linear(const SlotInput& input, const Tensor& weight);

/// Requires `source.images` to be undefined.
AugmentBatch augment(const AugmentBatch& source, const Tensor& indices,
                     const AugmentOptions& options, const MirrorMaps& mirror_maps,
                     const Tensor& draws);

bool supports_conv_relu(const Tensor& weight);
Tensor conv_relu(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& residual);

bool supports_mlp(const Tensor& x, const Affine& fc2, MlpOptions options);
Tensor mlp(const Tensor& x, const Affine& fc1, const Affine& fc2, MlpOptions options);

}  // namespace osgar::ops::cpu
