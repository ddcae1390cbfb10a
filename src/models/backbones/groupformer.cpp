#include <fmt/format.h>

#include "models/backbones/clustered_attention.h"
#include "models/builtin.h"
#include "models/layers/auxiliary_losses.h"
#include "models/layers/transformer.h"

namespace osgar::models {
namespace {

using at::Tensor;

struct GroupFormerConfig {
  EncoderConfig layer_config = {.head_count = 8, .dropout = 0.1};
  int64_t block_count = 3;
  int64_t cluster_size = 3;
  int64_t sampled_frame_count = 7;
  double output_dropout = 0.5;
  double action_loss_weight = 1;
  double commitment_loss_weight = 1;
  EmbeddingConfig embedding_config;
};

struct BlockState {
  Tensor person_features;  // [P, K, D]
  Tensor group_features;   // [B, K, D]
  std::vector<Tensor> commitment_losses = {};
};

/// The clustered spatial-temporal Transformer block.
class BlockImpl : public torch::nn::Module {
 public:
  BlockImpl(const EncoderConfig& config, int64_t slot_count, int64_t cluster_size)
      : spatial_norm_(register_module("space_norm", LayerNorm(config.width))),
        spatial_attention_(
            register_module("space", ClusteredAttention(config, slot_count, cluster_size))),
        spatial_feed_forward_(register_module("space_tail", PreNormFeedForward(config))),
        temporal_norm_(register_module("time_norm", LayerNorm(config.width))),
        temporal_attention_(register_module(
            "time", SelfAttention(config.width, config.head_count, config.dropout))),
        temporal_feed_forward_(register_module("time_tail", PreNormFeedForward(config))),
        spatial_decoder_(register_module("across_people", CrossDecoder(config, 1))),
        temporal_decoder_(register_module("across_time", CrossDecoder(config, 1))),
        group_decoder_(register_module("to_group", CrossDecoder(config, 1))) {}

  void forward(BlockState& state, const PersonTokens& tokens) {
    const Tensor x = state.person_features;
    const ops::PackedLayout& people = tokens.people;
    const ops::PackedLayout tracks(x.size(0), x.size(1));

    const auto [attention_output, commitment_loss] = spatial_attention_(spatial_norm_(x), tokens);
    const Tensor spatial_output = spatial_feed_forward_(x, attention_output);
    const Tensor temporal_output = temporal_feed_forward_(
        x, tracks.unpack(temporal_attention_(tracks.pack(temporal_norm_(x)), tracks)));
    state.person_features = spatial_decoder_(spatial_output, people, temporal_output, people) +
                            tracks.unpack(temporal_decoder_(tracks.pack(spatial_output), tracks,
                                                            tracks.pack(temporal_output), tracks));
    state.group_features =
        group_decoder_(state.group_features, ops::PackedLayout(people.get_set_count(), 1),
                       state.person_features, people);
    state.commitment_losses.push_back(commitment_loss);
  }

 private:
  LayerNorm spatial_norm_;
  ClusteredAttention spatial_attention_;
  PreNormFeedForward spatial_feed_forward_;
  LayerNorm temporal_norm_;
  SelfAttention temporal_attention_;
  PreNormFeedForward temporal_feed_forward_;
  CrossDecoder spatial_decoder_;
  CrossDecoder temporal_decoder_;
  CrossDecoder group_decoder_;
};
TORCH_MODULE(Block);

class GroupFormer : public Backbone {
 public:
  GroupFormer(const GroupFormerConfig& config, const InputShape& shape) : config_(config) {
    const int64_t width = config.layer_config.width;
    stem_ = register_module("stem", KeypointStem(config.embedding_config, shape, width));
    query_ = register_parameter("query", at::randn({width}));
    group_generator_ = register_module("generator", CrossDecoder(config.layer_config, 2));
    for (int64_t i = 0; i < config.block_count; ++i) {
      const Block block(config.layer_config, shape.max_person_count, config.cluster_size);
      blocks_.emplace_back(register_module(fmt::format("block{}", i), block));
    }
    dropout_ = register_module("dropout", Dropout(config.output_dropout));
    if (shape.action_count > 0 && config.action_loss_weight > 0) {
      action_head_ = register_module("action", AuxiliaryClassifier(width, shape.action_count));
    }
  }

  BackboneOutput forward(const batching::Batch& batch) override {
    const PersonTokens tokens =
        stem_(batch, sample_frames(batch, config_.sampled_frame_count, is_training()));
    const ops::PackedLayout& people = tokens.people;
    const Tensor scene_features = people.mean(tokens.features);
    const ops::PackedLayout group_packing(people.get_set_count(), 1);
    BlockState state{tokens.features,
                     scene_features + group_generator_(query_.expand_as(scene_features),
                                                       group_packing, tokens.features, people)};
    for (Block& block : blocks_) block(state, tokens);

    const Tensor group_features = dropout_(state.group_features);
    BackboneOutput output{.scales = {group_features.mean(1)}, .frames = group_features};
    if (!is_training()) return output;
    output.losses.push_back(
        {"commitment", at::stack(state.commitment_losses).sum(), config_.commitment_loss_weight});
    if (action_head_) {
      const Tensor features = dropout_(state.person_features).mean(1);
      const Tensor loss = action_head_->compute_loss(features, people.pack(batch.clips.actions));
      output.losses.push_back({"action", loss, config_.action_loss_weight});
    }
    return output;
  }

 private:
  GroupFormerConfig config_;
  KeypointStem stem_{nullptr};
  Tensor query_;
  CrossDecoder group_generator_{nullptr};  // computes each frame's initial group token
  std::vector<Block> blocks_;
  Dropout dropout_{nullptr};
  AuxiliaryClassifier action_head_{nullptr};
};

}  // namespace

BackboneSpec configure_groupformer(ConfigSection& model) {
  GroupFormerConfig config;
  read_encoder_config(model, config.layer_config, /*expansion_factor=*/2);
  model.read("blocks", config.block_count, make_closed_range(1, 12));
  model.read("window", config.cluster_size, make_closed_range(1, data::kMaxPersonCount));
  model.read("sampled_frames", config.sampled_frame_count, kFrameCountRange);
  model.read("output_dropout", config.output_dropout, kHalfOpenUnitRange);
  model.read("action_loss_weight", config.action_loss_weight, make_range_at_least(0));
  model.read("commitment_loss_weight", config.commitment_loss_weight, make_range_at_least(0));
  read_embedding_config(model, config.embedding_config);
  return {.scales = {"group"},
          .width = config.layer_config.width,
          .build = make_factory<GroupFormer>(config),
          .is_adapted = true,
          .uses_action_labels = config.action_loss_weight > 0};
}

}  // namespace osgar::models
