#pragma once

#include <ATen/ATen.h>

#include "ops/adam.h"
#include "ops/add_norm.h"
#include "ops/augment.h"
#include "ops/evidence.h"
#include "ops/keypoint_features.h"
#include "ops/kmeans.h"
#include "ops/set_pooling.h"
#include "ops/slot_mlp.h"
#include "osgar/ops/linear.h"

/// The definition of each op, in ATen operators and other ops. ops/<op>.h documents it, and
/// ops/<op>.cpp has validated the arguments.
namespace osgar::ops::reference {

using at::Tensor;

std::unique_ptr<Adam> create_adam(std::vector<Tensor> parameters, const AdamOptions& options);
Tensor add_norm(const Tensor& x, const Tensor& residual, const Tensor& weight, const Tensor& bias,
                double dropout);
Tensor self_attention(const Tensor& qkv, const PackedLayout& sets, int64_t head_count,
                      double dropout);
AugmentBatch augment(const AugmentBatch& source, const Tensor& indices,
                     const AugmentOptions& options, const MirrorMaps& mirror_maps,
                     const Tensor& draws);
Tensor conv_relu(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& residual);
std::vector<Tensor> fuse_evidence(const std::vector<Tensor>& head_outputs,
                                  const EvidenceFusion& fusion);
Tensor compute_joint_features(const Tensor& keypoints, const Tensor& frame_size, const Tensor& mean,
                              const Tensor& stddev);
Tensor compute_relative_features(const Tensor& keypoints, const Tensor& frame_size, bool mirror,
                                 const Tensor& mean, const Tensor& stddev);
Tensor kmeans(const Tensor& points, const Tensor& present, int64_t cluster_count);
Tensor cluster_by_similarity(const Tensor& tokens, const PackedLayout& sets, int64_t cluster_count);
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Activation activation);
std::vector<Tensor> compute_class_losses(const std::vector<ClassLossTerm>& terms,
                                         const Tensor& labels);
void accumulate_metrics(const Tensor& sums, const std::vector<WeightedLoss>& terms,
                        const Tensor& logits, const Tensor& labels);
Tensor mlp(const Tensor& x, const Affine& fc1, const Affine& fc2, MlpOptions options);
Tensor pool_set_mean(const Tensor& tokens, const PackedLayout& sets);
Tensor pool_set_statistics(const Tensor& tokens, const PackedLayout& sets);

/// Returns the first GEMM of slot_mlp for one input and its columns of the weight, without bias.
Tensor slot_linear(const SlotInput& input, const Tensor& weight);

}  // namespace osgar::ops::reference
