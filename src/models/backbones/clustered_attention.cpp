#include "models/backbones/clustered_attention.h"

#include <cmath>

#include "ops/matmul.h"
#include "torch_utils/precision.h"

// Shapes use H heads, K frames, C clusters, W people per cluster and d channels per head.

namespace osgar::models {
namespace {

using at::Tensor;

/// Returns [H, C, R] for `x` [H, R, d] and `centroids` [H, C, d].
Tensor compute_cosine_similarity(const Tensor& x, const Tensor& centroids) {
  const torch_utils::Float32Guard float32_guard;
  const Tensor x_float32 = torch_utils::promote_to_float32(x);
  return normalize_l2(centroids).bmm(x_float32.mT()) /
         at::linalg_vector_norm(x_float32, 2, -1).clamp_min(1e-6).unsqueeze(1);
}

}  // namespace

ClusteredAttentionImpl::ClusteredAttentionImpl(const EncoderConfig& config, int64_t slot_count,
                                               int64_t cluster_size)
    : qkv_(register_module("qkv", Linear(config.width, 3 * config.width, /*has_bias=*/false))),
      output_(register_module("output", Linear(config.width, config.width, /*has_bias=*/false))),
      cluster_size_(std::min(cluster_size, slot_count)),
      dropout_(register_module("dropout", Dropout(config.dropout))) {
  const int64_t cluster_count = (slot_count + cluster_size - 1) / cluster_size;
  const Tensor initial_centroids =
      at::randn({config.head_count, cluster_count, config.width / config.head_count});
  centroids_ = register_parameter("centroids", normalize_l2(initial_centroids));
}

ClusteredAttentionImpl::Output ClusteredAttentionImpl::forward(const Tensor& x,
                                                               const PersonTokens& tokens) {
  const auto [clip_count, slot_count, frame_count] =
      std::tuple(tokens.people.get_set_count(), tokens.people.get_slot_count(), x.size(1));
  const auto [head_count, head_width] = std::pair(centroids_.size(0), centroids_.size(2));
  const auto qkv = tokens.people.unpack(qkv_(x))
                       .view({clip_count, slot_count, frame_count, 3, head_count, head_width})
                       .permute({3, 4, 0, 2, 1, 5})
                       .contiguous()
                       .unbind();  // each [H, B, K, N, d]
  const Tensor present = tokens.present.view({clip_count, 1, 1, slot_count});

  const auto compute_similarity = [&](const Tensor& projection) {  // -> [H, B, K, C, N]
    return compute_cosine_similarity(projection.flatten(1, 3), centroids_)
        .view({head_count, -1, clip_count, frame_count, slot_count})
        .movedim(1, 3);
  };
  const auto select_members = [&](const Tensor& similarity) {  // -> [H, B, K, C, W], absent last
    return std::get<1>(at::where(present, similarity.detach(), -2).topk(cluster_size_));
  };
  const Tensor query_similarity = compute_similarity(qkv[0]);
  const Tensor key_similarity = compute_similarity(qkv[1]);
  const Tensor query_indices = select_members(query_similarity);
  const Tensor pair_indices =
      query_indices.unsqueeze(-1) * slot_count + select_members(key_similarity).unsqueeze(-2);

  // Gather each cluster's W x W scores from an N x N matrix, and scatter-add its weights back.
  const Tensor scores =
      at::where(present, ops::matmul(qkv[0], qkv[1].mT()) / std::sqrt(head_width), -INFINITY)
          .flatten(3);
  const Tensor weights =
      dropout_(scores.gather(3, pair_indices.flatten(3)).view_as(pair_indices).softmax(-1));
  const Tensor weight_sums =
      weights.new_zeros(scores.sizes()).scatter_add(3, pair_indices.flatten(3), weights.flatten(3));
  const Tensor membership_counts =
      query_indices.new_zeros({head_count, clip_count, frame_count, slot_count})
          .scatter_add(3, query_indices.flatten(3), at::ones_like(query_indices).flatten(3));
  const Tensor mean_weights = weight_sums.unflatten(3, {slot_count, slot_count}) /
                              membership_counts.clamp_min(1).unsqueeze(-1);
  Output output{output_(
      tokens.people.pack(ops::matmul(mean_weights, qkv[2]).permute({1, 3, 2, 0, 4}).flatten(3)))};

  if (is_training()) {
    // For unit vectors, the squared distance is 2 - 2 cos.
    const Tensor squared_errors = 2 - query_similarity.amax(3, true) - key_similarity.amax(3, true);
    output.commitment_loss = (squared_errors * present).sum() /
                             (tokens.present.sum() * (head_count * frame_count * head_width));
  }
  return output;
}

}  // namespace osgar::models
