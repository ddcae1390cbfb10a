#include "models/backbones/composer_tokens.h"

#include <fmt/format.h>

#include <numbers>

#include "models/stems/keypoint_stems.h"
#include "ops/kmeans.h"
#include "torch_utils/precision.h"

namespace osgar::models::composer {
namespace {

using at::Tensor;

constexpr int64_t kEmbeddingWidth = 8;
constexpr int kGcnLayerCount = 3;
constexpr int64_t kGroupCount = 2;

Tensor make_index_range(int64_t index_count, const Tensor& reference_tensor) {
  return at::arange(index_count, reference_tensor.options().dtype(at::kLong));
}

/// Returns 0, followed by the row-major indices of the off-diagonal entries of an N x N matrix.
Tensor compute_pair_indices(const Tensor& present) {
  const int64_t max_person_count = present.size(1);
  const Tensor pair_index = make_index_range(max_person_count * (max_person_count - 1), present);
  return at::constant_pad_nd(pair_index + pair_index.floor_divide(max_person_count) + 1, {1, 0});
}

ops::PackedLayout prepend_cls(const Tensor& present, const batching::Batch& batch) {
  return {at::cat({present.new_ones({present.size(0), 1}), present}, 1), batch.joints};
}

}  // namespace

TokenLayout::TokenLayout(const batching::Batch& batch)
    : present(batch.present),
      first_indices(compute_pair_indices(present).floor_divide(present.size(1))),
      second_indices(compute_pair_indices(present).remainder(present.size(1))),
      people(present, batch.joints),
      joint_sequence(prepend_cls(
          present.unsqueeze(2).expand({-1, -1, batch.joints.size(3)}).flatten(1), batch)),
      person_sequence(prepend_cls(present, batch)),
      pair_sequence(prepend_cls(
          (present.index_select(1, first_indices) & present.index_select(1, second_indices))
              .slice(1, 1),
          batch)),
      group_sequence(
          prepend_cls(make_index_range(kGroupCount, present) < present.sum(1, true), batch)) {}

JointTokensImpl::JointTokensImpl(const InputShape& shape, int64_t width)
    : adjacency_(register_buffer("adjacency", make_adjacency(shape.layout))),
      joint_embedding_(
          register_parameter("type", at::randn({shape.layout.size(), kEmbeddingWidth}))),
      time_embedding_(register_parameter("time", at::rand({shape.frame_count, kEmbeddingWidth}))),
      fourier_frequencies_(register_parameter("fourier", at::rand({2, kEmbeddingWidth / 2}))),
      track_mlp_(register_module(
          "track",
          Mlp(shape.frame_count * (shape.channel_count + 3 * kEmbeddingWidth), width, width))) {
  for (int i = 0; i < kGcnLayerCount; ++i) {
    gcn_.emplace_back(
        register_module(fmt::format("gcn{}", i), Linear(kEmbeddingWidth, kEmbeddingWidth)));
  }
}

Tensor JointTokensImpl::forward(const batching::Batch& batch, const TokenLayout& layout) {
  Tensor joint_embedding = joint_embedding_;
  for (Linear& layer : gcn_) joint_embedding = adjacency_.mm(layer(joint_embedding)).relu();
  // Maps [B, N, T, J, ...] to [P, J, T, ...].
  const auto pack_tracks = [&](const Tensor& x) { return layout.people.pack(x).transpose(1, 2); };
  const Tensor angle = [&] {
    const torch_utils::Float32Guard float32_guard;
    return pack_tracks(compute_joint_positions(batch.clips))
        .matmul(2 * std::numbers::pi * fourier_frequencies_);
  }();
  const auto expand_embedding = [&](const Tensor& embedding) {
    return embedding.expand({angle.size(0), angle.size(1), angle.size(2), kEmbeddingWidth});
  };
  const std::vector<Tensor> embeddings = {
      pack_tracks(batch.joints), expand_embedding(time_embedding_), angle.sin(), angle.cos(),
      expand_embedding(joint_embedding.unsqueeze(1))};
  return layout.people.unpack(track_mlp_(at::cat(embeddings, -1).flatten(2))).flatten(1, 2);
}

Tensor compute_pair_tokens(Mlp& mlp, const Tensor& person_tokens, const TokenLayout& layout) {
  // The first layer is linear in each person, so it needs 2 N projections, not 2 N (N - 1).
  const auto weight_blocks = mlp->hidden_layer->weight.chunk(2, 1);
  const Tensor hidden =
      ops::linear(person_tokens, weight_blocks[0], mlp->hidden_layer->bias)
          .index_select(1, layout.first_indices) +
      ops::linear(person_tokens, weight_blocks[1], {}).index_select(1, layout.second_indices);
  const ops::PackedLayout& pair_packing = layout.pair_sequence;
  return pair_packing.unpack(mlp->output_layer(pair_packing.pack(hidden).relu())).slice(1, 1);
}

GroupTokensImpl::GroupTokensImpl(Grouping grouping, int64_t max_person_count, int64_t width) {
  if (grouping == Grouping::kTeams) {
    team_mlp_ = register_module("team", Mlp((max_person_count + 1) / 2 * width, width, width));
  }
}

GroupTokensImpl::Groups GroupTokensImpl::forward(const Tensor& person_tokens,
                                                 const TokenLayout& layout) {
  if (!team_mlp_) {
    const Tensor cluster_indices =
        ops::kmeans(normalize_l2(person_tokens.detach()), layout.present, kGroupCount);
    const Tensor membership =
        cluster_indices.unsqueeze(1) == make_index_range(kGroupCount, person_tokens).unsqueeze(1);
    return {membership.to(person_tokens.dtype()).bmm(person_tokens), cluster_indices};
  }
  // People are sorted by x. Each is assigned the next slot of its team; unused slots are zero.
  const int64_t team_size = (person_tokens.size(1) + 1) / 2;
  const Tensor person_rank = layout.present.cumsum(1) - 1;
  const Tensor left_count = (layout.present.sum(1, true) + 1).floor_divide(2);
  const Tensor group_indices = (person_rank >= left_count).to(at::kLong);
  const Tensor slot_index = person_rank + group_indices * (team_size - left_count);
  const Tensor all_slots = make_index_range(kGroupCount * team_size, person_tokens);
  const Tensor slot_assignment = slot_index.unsqueeze(1) == all_slots.unsqueeze(1);
  const Tensor slot_tokens = slot_assignment.to(person_tokens.dtype()).bmm(person_tokens);
  const Tensor team_features = slot_tokens.view({person_tokens.size(0), kGroupCount, -1});
  return {team_mlp_(team_features), group_indices.masked_fill(~layout.present, -1)};
}

}  // namespace osgar::models::composer
