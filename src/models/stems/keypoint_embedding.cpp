#include "osgar/models/stems/keypoint_embedding.h"

#include "ops/dispatch.h"
#include "ops/mlp.h"
#include "torch_utils/concurrency.h"
#include "torch_utils/precision.h"

namespace osgar::models {
namespace {

using at::Tensor;

Tensor make_normalized_adjacency(const data::Layout& layout) {
  const Tensor adjacency = make_adjacency(layout).fill_diagonal_(1);
  const Tensor scale = adjacency.sum(1).rsqrt();
  return scale.unsqueeze(1) * adjacency * scale;
}

}  // namespace

Tensor make_adjacency(const data::Layout& layout) {
  Tensor adjacency = at::zeros({layout.size(), layout.size()});
  auto accessor = adjacency.accessor<float, 2>();
  for (const auto& [i, j] : layout.bones) accessor[i][j] = accessor[j][i] = 1;
  return adjacency;
}

void read_embedding_config(ConfigSection& section, EmbeddingConfig& config) {
  section.read("code_width", config.index_width, make_closed_range(1, 256));
  section.read("joint_width", config.joint_width, make_closed_range(1, 256));
}

KeypointEmbeddingImpl::KeypointEmbeddingImpl(const EmbeddingConfig& config, const InputShape& shape,
                                             int64_t width)
    : adjacency_(register_buffer("adjacency", make_normalized_adjacency(shape.layout))),
      joint_embedding_(
          register_parameter("joint", at::randn({shape.layout.size(), config.index_width}))),
      time_embedding_(
          register_parameter("time", at::randn({shape.frame_count, config.index_width}))),
      gcn1_(register_module("gcn1", Linear(config.index_width, config.index_width))),
      gcn2_(register_module("gcn2", Linear(config.index_width, config.index_width))),
      ffn_(register_module("ffn", Mlp(2 * config.index_width + shape.channel_count,
                                      config.joint_width, config.joint_width))),
      projection_(
          register_module("person", Linear(shape.layout.size() * config.joint_width, width))),
      weights_(parameters()) {}

KeypointEmbeddingImpl::FoldedLayers KeypointEmbeddingImpl::fold_layers() {
  const auto apply_gcn = [&] {  // returns V: [J, index_width]
    return gcn2_(adjacency_.mm(gcn1_(adjacency_.mm(joint_embedding_), /*apply_relu=*/true)));
  };
  // The FFN's first layer is linear in (V, C, T), and V and T are the same for every person,
  // so their contribution is computed once, as a [T, J, joint_width] bias.
  const auto fold_first_layer = [&]() -> std::vector<Tensor> {
    const int64_t index_width = joint_embedding_.size(1);
    const auto weight_blocks = ffn_->hidden_layer->weight.split_with_sizes(
        {index_width, ffn_->hidden_layer->weight.size(1) - 2 * index_width, index_width}, 1);
    return {weight_blocks[1], ops::linear(apply_gcn(), weight_blocks[0], ffn_->hidden_layer->bias) +
                                  ops::linear(time_embedding_, weight_blocks[2], {}).unsqueeze(1)};
  };
  // No nonlinearity separates the FFN's output layer from the projection, so they form one matrix.
  const auto fold_second_layer = [&]() -> std::vector<Tensor> {
    const int64_t joint_count = joint_embedding_.size(0);
    const Tensor weight = projection_->weight.unflatten(1, {joint_count, -1});
    return {ops::linear(weight, ffn_->output_layer->weight.t(), {}).flatten(1),
            projection_(ffn_->output_layer->bias.expand({joint_count, -1}).flatten())};
  };
  const torch_utils::Float32Guard float32_guard;
  const auto tensors = torch_utils::run_concurrently({}, {fold_first_layer, fold_second_layer});
  return {{tensors[0], tensors[1]}, {tensors[2], tensors[3]}};
}

Tensor KeypointEmbeddingImpl::forward(const Tensor& joints) {
  const auto apply_layers = [&](const FoldedLayers& layers) {
    return ops::mlp(joints, layers.first, layers.second, {.concatenate = true});
  };
  const bool uses_cache = !at::GradMode::is_enabled() && ops::allows_weight_cache(joints);
  if (!uses_cache) return apply_layers(fold_layers());
  // For a single clip, folding costs as much as the forward pass, so inference caches the result.
  std::vector<int64_t> versions(weights_.size());
  std::ranges::transform(weights_, versions.begin(), &Tensor::_version);
  if (std::exchange(folded_versions_, versions) != versions) folded_layers_ = fold_layers();
  return apply_layers(folded_layers_);
}

}  // namespace osgar::models
