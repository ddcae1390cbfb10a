#pragma once

#include "ops/adam.h"
#include "ops/add_norm.h"
#include "ops/augment.h"
#include "ops/evidence.h"
#include "ops/keypoint_features.h"
#include "ops/kmeans.h"
#include "ops/set_pooling.h"
#include "ops/slot_mlp.h"
#include "osgar/ops/linear.h"

// The ops on the CUDA kernels. ops/<op>.h documents each, and ops/<op>.cpp has validated the
// arguments. Each requires that its supports_ predicate, which checks the kernel limits, is true.

namespace osgar::ops::cuda {

using at::Tensor;

bool supports_adam(const std::vector<Tensor>& parameters);
std::unique_ptr<Adam> create_adam(std::vector<Tensor> parameters, const AdamOptions& options,
                                  bool use_bfloat16);

bool supports_add_norm(const Tensor& x);
Tensor add_norm(const Tensor& x, const Tensor& residual, const Tensor& weight, const Tensor& bias,
                double dropout);

bool supports_self_attention(const Tensor& qkv, const PackedLayout& sets, int64_t head_count);
Tensor self_attention(const Tensor& qkv, const PackedLayout& sets, int64_t head_count,
                      double dropout);

bool supports_augment(const AugmentBatch& source, const Tensor& indices);
AugmentBatch augment(const AugmentBatch& source, const Tensor& indices,
                     const AugmentOptions& options, const MirrorMaps& mirror_maps,
                     const Tensor& draws);

bool supports_dropout(const Tensor& x);
Tensor dropout(const Tensor& x, double rate);

bool supports_fuse_evidence(const std::vector<Tensor>& head_outputs);
std::vector<Tensor> fuse_evidence(const std::vector<Tensor>& head_outputs,
                                  const EvidenceFusion& fusion);

bool supports_joint_features(const Tensor& keypoints);
KeypointFeatures compute_joint_features(const Tensor& keypoints, const Tensor& frame_size,
                                        const Tensor& mean, const Tensor& stddev);

bool supports_relative_features(const Tensor& keypoints);
KeypointFeatures compute_relative_features(const Tensor& keypoints, const Tensor& frame_size,
                                           bool mirror, const Tensor& mean, const Tensor& stddev);

bool supports_cluster_by_similarity(const Tensor& tokens, const PackedLayout& sets,
                                    int64_t cluster_count);
Tensor cluster_by_similarity(const Tensor& tokens, const PackedLayout& sets, int64_t cluster_count);

bool supports_class_losses(const std::vector<ClassLossTerm>& terms);
std::vector<Tensor> compute_class_losses(const std::vector<ClassLossTerm>& terms,
                                         const Tensor& labels);

bool supports_metrics(const std::vector<WeightedLoss>& terms, const Tensor& logits);
void accumulate_metrics(const Tensor& sums, const std::vector<WeightedLoss>& terms,
                        const Tensor& logits, const Tensor& labels);

bool supports_set_pooling(const Tensor& tokens, const PackedLayout& sets);
Tensor pool_set_mean(const Tensor& tokens, const PackedLayout& sets);
Tensor pool_set_statistics(const Tensor& tokens, const PackedLayout& sets);

struct DenseLayer {
  Affine parameters;
  Activation activation = {};
};

bool supports_dense_layers(const Tensor& x, const std::vector<DenseLayer>& layers);
/// Applies `layers` in order, each as in ops::linear.
Tensor apply_dense_layers(const Tensor& x, const std::vector<DenseLayer>& layers);

bool supports_joint_embedding(const Tensor& features, const Affine& layer);
/// Computes the hidden layer of ops::mlp with `concatenate`: [P, T, J, 8] -> [P, T, J 32].
Tensor embed_joints(const Tensor& features, const Affine& layer);

bool supports_scatter_slots(const std::vector<SlotInput>& inputs);
/// Builds the input of slot_mlp's MLP: [B M, T, D x the total slot count].
Tensor scatter_slots(const std::vector<SlotInput>& inputs);

}  // namespace osgar::ops::cuda
