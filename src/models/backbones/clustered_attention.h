#pragma once

#include "models/layers/transformer.h"
#include "models/stems/keypoint_stems.h"

namespace osgar::models {

/// GroupFormer's attention among the people of each frame. In each head, every centroid selects the
/// `cluster_size` most similar queries and keys, and attention runs within that cluster. A person's
/// output is the mean over their clusters, or zero if they are in none.
class ClusteredAttentionImpl : public torch::nn::Module {
 public:
  /// Creates ceil(slot_count / cluster_size) centroids per head.
  ClusteredAttentionImpl(const EncoderConfig& config, int64_t slot_count, int64_t cluster_size);

  struct Output {
    at::Tensor attention_output;  // [P, K, D]
    /// Training only: the mean squared error from normalized queries and keys to nearest centroids.
    at::Tensor commitment_loss;
  };
  /// Attends over `x` [P, K, D], which is packed by `tokens.people`.
  Output forward(const at::Tensor& x, const PersonTokens& tokens);

 private:
  Linear qkv_;
  Linear output_;
  at::Tensor centroids_;  // [head_count, cluster_count, D / head_count]
  int64_t cluster_size_;
  Dropout dropout_;
};
TORCH_MODULE(ClusteredAttention);

}  // namespace osgar::models
