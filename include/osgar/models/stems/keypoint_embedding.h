#pragma once

#include "osgar/models/backbone.h"
#include "osgar/models/layers/basic.h"

namespace osgar::models {

struct EmbeddingConfig {
  int64_t index_width = 8;   // width of the embeddings of joint index (V) and frame index (T)
  int64_t joint_width = 32;  // width of K, the feature of one joint in one frame
};

void read_embedding_config(ConfigSection& section, EmbeddingConfig& config);

/// Returns the symmetric [J, J] adjacency matrix of the bones of `layout`, without self-loops.
at::Tensor make_adjacency(const data::Layout& layout);

/// Eq. 1-2: computes K = FFN(V_j, C, T_t) per joint, then projects a person's concatenated joints.
class KeypointEmbeddingImpl : public torch::nn::Module {
 public:
  KeypointEmbeddingImpl(const EmbeddingConfig& config, const InputShape& shape, int64_t width);

  at::Tensor forward(const at::Tensor& joints);  // [P, T, J, F] -> [P, T, D]

 private:
  /// Two affine layers, with all person-independent terms precomputed.
  using FoldedLayers = std::pair<ops::Affine, ops::Affine>;
  FoldedLayers fold_layers();

  at::Tensor adjacency_;        // [J, J], with self-loops, symmetrically normalized
  at::Tensor joint_embedding_;  // [J, index_width]
  at::Tensor time_embedding_;   // [T, index_width]
  Linear gcn1_;
  Linear gcn2_;
  Mlp ffn_;
  Linear projection_;
  std::vector<at::Tensor> weights_;
  FoldedLayers folded_layers_;
  std::vector<int64_t> folded_versions_;  // the versions of weights_ in folded_layers_
};
TORCH_MODULE(KeypointEmbedding);

}  // namespace osgar::models
