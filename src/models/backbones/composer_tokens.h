#pragma once

#include "osgar/models/backbone.h"
#include "osgar/models/layers/basic.h"

// COMPOSER's tokenizers, one per scale. A token covers the entire clip and has no time axis.

namespace osgar::models::composer {

/// The packing of each scale's sequence: a CLS token in slot 0, then the tokens of that scale.
struct TokenLayout {
  explicit TokenLayout(const batching::Batch& batch);

  at::Tensor present;  // [B, N] bool
  /// The two people of each ordered pair, after a placeholder for CLS: [1 + N (N - 1)] each.
  at::Tensor first_indices, second_indices;
  ops::PackedLayout people;  // without CLS
  ops::PackedLayout joint_sequence, person_sequence, pair_sequence, group_sequence;
};

/// Computes a token per joint from its features and its time, position and joint-type embeddings.
class JointTokensImpl : public torch::nn::Module {
 public:
  JointTokensImpl(const InputShape& shape, int64_t width);

  at::Tensor forward(const batching::Batch& batch, const TokenLayout& layout);  // [B, N J, D]

 private:
  at::Tensor adjacency_;            // [J, J], without self-loops or normalization
  at::Tensor joint_embedding_;      // [J, 8]
  at::Tensor time_embedding_;       // [T, 8]
  at::Tensor fourier_frequencies_;  // [2, 4]
  std::vector<Linear> gcn_;
  Mlp track_mlp_;
};
TORCH_MODULE(JointTokens);

/// Applies `mlp` to each ordered pair of distinct people: [B, N, D] -> [B, N (N - 1), D].
at::Tensor compute_pair_tokens(Mlp& mlp, const at::Tensor& person_tokens,
                               const TokenLayout& layout);

enum class Grouping : uint8_t {
  kTeams,   // as on Volleyball: an MLP over the left half of the people, and over the right half
  kKmeans,  // as on CAD: the sum of each of two clusters of a clip's people, by cosine similarity
};

class GroupTokensImpl : public torch::nn::Module {
 public:
  GroupTokensImpl(Grouping grouping, int64_t max_person_count, int64_t width);

  struct Groups {
    at::Tensor tokens;         // [B, 2, D]
    at::Tensor group_indices;  // [B, N] int64: 0 or 1, and -1 if absent
  };
  /// Partitions `person_tokens` ([B, N, D], zeros where absent) into two groups.
  Groups forward(const at::Tensor& person_tokens, const TokenLayout& layout);

 private:
  Mlp team_mlp_{nullptr};
};
TORCH_MODULE(GroupTokens);

}  // namespace osgar::models::composer
