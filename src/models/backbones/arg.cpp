#include <cmath>

#include "models/backbones/person_backbone.h"
#include "models/builtin.h"
#include "models/layers/auxiliary_losses.h"
#include "ops/dropout.h"
#include "ops/matmul.h"

namespace osgar::models {
namespace {

using at::Tensor;

struct ArgConfig {
  int64_t width = 256;
  int64_t graph_count = 16;
  int64_t key_width = 0;      // defaults to ceil(width / 4)
  double max_distance = 0.2;  // in frame widths; more distant people share no edge
  int64_t sampled_frame_count = 3;
  double dropout = 0.3;
  double action_loss_weight = 1;
  PersonStemConfig stem_config = {.freeze_encoder = true};
};

/// The layout of graph nodes: all people in K frames, for each of V independent views of a clip.
struct NodeLayout {
  const ops::PackedLayout& people;
  int64_t view_count;

  /// Maps [B, N, K V, C] to [B, V, N K, C].
  [[nodiscard]] Tensor reshape_to_nodes(const Tensor& padded) const {
    return padded.unflatten(2, {-1, view_count}).movedim(3, 1).flatten(2, 3);
  }
  [[nodiscard]] Tensor pack_nodes(const Tensor& node_features) const {
    const Tensor padded = node_features.unflatten(2, {people.get_slot_count(), -1}).movedim(1, 3);
    return people.pack(padded.flatten(2, 3));
  }
};

/// Computes ReLU(LayerNorm(R X W)). Each row of R is a softmax of dot products with nearby nodes.
class RelationGraphImpl : public torch::nn::Module {
 public:
  explicit RelationGraphImpl(const ArgConfig& config)
      : query_key_(register_module("query_key", Linear(config.width, 2 * config.key_width))),
        value_(register_module("value", Linear(config.width, config.width, /*has_bias=*/false))),
        // The graphs are summed, so this gain gives the sum the initial scale of one graph.
        norm_(register_module(
            "norm", LayerNorm(config.width, 1 / static_cast<double>(config.graph_count)))) {
    const at::NoGradGuard no_grad;
    const double kaiming_stddev = std::sqrt(2 / static_cast<double>(config.width));
    query_key_->weight.normal_(0, kaiming_stddev);
    query_key_->bias.zero_();
    value_->weight.normal_(0, kaiming_stddev);
  }

  /// x:              [P, K V, D]
  /// x_nodes:        `x` as [B, V, N K, D]
  /// attention_mask: [B, V, N K, N K], 0 where two nodes share an edge, else minus infinity
  Tensor forward(const Tensor& x, const Tensor& x_nodes, const Tensor& attention_mask,
                 const NodeLayout& layout) {
    const auto query_key =
        layout.reshape_to_nodes(layout.people.unpack(query_key_(x))).chunk(2, -1);
    const Tensor scores = ops::matmul(query_key[0], query_key[1].mT());
    const Tensor edge_weights =
        attention_mask.add(scores, 1 / std::sqrt(query_key[0].size(-1))).softmax(-1);
    return norm_(value_(layout.pack_nodes(ops::matmul(edge_weights, x_nodes)))).relu();
  }

 private:
  Linear query_key_;
  Linear value_;
  LayerNorm norm_;
};
TORCH_MODULE(RelationGraph);

class RelationModuleImpl : public torch::nn::Module {
 public:
  explicit RelationModuleImpl(const ArgConfig& config)
      : max_distance_(config.max_distance),
        dropout_(register_module("dropout", Dropout(config.dropout))) {
    for (int64_t i = 0; i < config.graph_count; ++i) {
      graphs_.emplace_back(register_module(fmt::format("graph{}", i), RelationGraph(config)));
    }
  }

  /// centers: [B, N, K V, 2], NaN for absent people
  /// returns: [P, K V, D]
  Tensor forward(const PersonTokens& tokens, const Tensor& centers, int64_t view_count) {
    const NodeLayout layout{tokens.people, view_count};
    const Tensor mask = compute_attention_mask(layout.reshape_to_nodes(centers));
    const Tensor x_nodes = layout.reshape_to_nodes(tokens.people.unpack(tokens.features));
    Tensor output = tokens.features;
    for (auto& graph : graphs_) output = output + graph(tokens.features, x_nodes, mask, layout);
    return dropout_(output);
  }

 private:
  [[nodiscard]] Tensor compute_attention_mask(const Tensor& centers) const {
    const auto compute_offset = [&](int64_t axis) {
      return centers.select(-1, axis).unsqueeze(-1) - centers.select(-1, axis).unsqueeze(-2);
    };
    const Tensor distance = at::hypot(compute_offset(0), compute_offset(1));
    // Absent people have NaN distances, hence no edges. Self-loops keep their softmax finite.
    Tensor mask = at::zeros_like(distance).masked_fill(~(distance <= max_distance_), -INFINITY);
    mask.diagonal(0, -2, -1).zero_();
    return mask;
  }

  std::vector<RelationGraph> graphs_;
  double max_distance_;
  Dropout dropout_;
};
TORCH_MODULE(RelationModule);

class Arg : public PersonBackbone {
 public:
  Arg(const ArgConfig& config, const InputShape& shape)
      : PersonBackbone(config.stem_config, shape, config.width,
                       std::min(config.sampled_frame_count, shape.frame_count)),
        config_(config),
        segment_count_(get_training_frame_count()),
        view_count_(shape.frame_count / segment_count_),
        relation_module_(register_module("reasoner", RelationModule(config))) {
    register_attention_length(shape.max_person_count * segment_count_, "people x sampled frames",
                              "data.slots or model.sampled_frames");
    if (shape.action_count > 0 && config.action_loss_weight > 0) {
      action_head_ =
          register_module("action", AuxiliaryClassifier(config.width, shape.action_count));
    }
  }

  BackboneOutput forward(const batching::Batch& batch) override {
    const int64_t view_count = is_training() ? 1 : view_count_;
    const Tensor indices = sample_frames(batch, segment_count_, is_training(), view_count);
    const PersonTokens tokens = get_stem().forward(batch, indices);
    const Tensor person_features =
        uses_relation_module()
            ? relation_module_(tokens, compute_person_centers(batch.clips, indices), view_count)
            : ops::dropout(tokens.features, is_training() ? config_.dropout : 0);
    const Tensor group_features = tokens.people.max(person_features);
    BackboneOutput output{.scales = {group_features.mean(1)}, .frames = group_features};
    if (is_training() && action_head_) {
      const Tensor loss = action_head_->compute_loss(person_features.mean(1),
                                                     tokens.people.pack(batch.clips.actions));
      output.losses.push_back({"action", loss, config_.action_loss_weight});
    }
    return output;
  }

 private:
  ArgConfig config_;
  int64_t segment_count_;
  int64_t view_count_;  // T / segment_count_, so that evaluation covers approximately all frames
  RelationModule relation_module_;
  AuxiliaryClassifier action_head_{nullptr};
};

}  // namespace

BackboneSpec configure_arg(ConfigSection& model) {
  ArgConfig config;
  model.read("width", config.width, kWidthRange);
  model.read("graphs", config.graph_count, make_closed_range(1, 64));
  config.key_width = (config.width + 3) / 4;
  model.read("key_width", config.key_width, make_closed_range(1, 4096));
  model.read("reach", config.max_distance, make_range_above(0));
  model.read("sampled_frames", config.sampled_frame_count, kFrameCountRange);
  model.read("dropout", config.dropout, kHalfOpenUnitRange);
  model.read("action_loss_weight", config.action_loss_weight, make_range_at_least(0));
  config.stem_config.read_keys(model);
  return apply_rgb_config({.scales = {"group"},
                           .width = config.width,
                           .build = make_factory<Arg>(config),
                           .uses_action_labels = config.action_loss_weight > 0},
                          config.stem_config.rgb_config, data::InputModality::kFramesAndBoxes);
}

}  // namespace osgar::models
