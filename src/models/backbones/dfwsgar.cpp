#include <fmt/format.h>

#include "models/builtin.h"
#include "models/layers/transformer.h"
#include "models/stems/rgb_stems.h"

namespace osgar::models {
namespace {

using at::Tensor;

struct DfwsgarConfig {
  EncoderConfig layer_config = {.head_count = 2, .dropout = 0.1};
  int64_t token_count = 12;  // Q
  int64_t layer_count = 2;
  int64_t sampled_frame_count = 5;
  RgbConfig rgb_config;
};

/// DETR's post-norm decoder layer.
class DetrDecoderLayerImpl : public torch::nn::Module {
 public:
  explicit DetrDecoderLayerImpl(const EncoderConfig& config)
      : self_attention_(register_module("among", CrossAttention(config))),
        self_attention_norm_(register_module("among_norm", LayerNorm(config.width))),
        cross_attention_(register_module("search", CrossAttention(config))),
        cross_attention_norm_(register_module("search_norm", LayerNorm(config.width))),
        feed_forward_(register_module("feed_forward", Mlp(config.width, config.feed_forward_width,
                                                          config.width, config.dropout))),
        feed_forward_norm_(register_module("feed_forward_norm", LayerNorm(config.width))),
        dropout_(config.dropout) {}

  /// state:  [B Q, K, D], packed by `packing`
  /// tokens: [B Q, 1, D]
  /// keys:   the scene features plus their position embedding
  Tensor forward(Tensor state, const Tensor& tokens, const ops::PackedLayout& packing,
                 const Tensor& keys, const SceneTokens& scene) {
    const Tensor queries = state + tokens;
    state = self_attention_norm_->add_and_normalize(
        self_attention_(queries, packing, queries, state, packing), state, dropout_);
    state = cross_attention_norm_->add_and_normalize(
        cross_attention_(state + tokens, packing, keys, scene.features, scene.location_packing),
        state, dropout_);
    return feed_forward_norm_->add_and_normalize(feed_forward_(state), state, dropout_);
  }

 private:
  CrossAttention self_attention_;
  LayerNorm self_attention_norm_;
  CrossAttention cross_attention_;
  LayerNorm cross_attention_norm_;
  Mlp feed_forward_;
  LayerNorm feed_forward_norm_;
  double dropout_;
};
TORCH_MODULE(DetrDecoderLayer);

/// Applies a zero-padded convolution over three frames, then ReLU: [R, K, D] -> [R, K, D].
Tensor apply_temporal_conv(Linear& conv_layer, const Tensor& x) {
  const Tensor x_padded = at::constant_pad_nd(x, {0, 0, 1, 1});
  const Tensor windows =
      at::cat({x_padded.narrow(1, 0, x.size(1)), x, x_padded.narrow(1, 2, x.size(1))}, -1);
  return conv_layer(windows, /*apply_relu=*/true);
}

/// Learned tokens cross-attend to each frame. Their outputs are aggregated over time by
/// convolution, and then across tokens by self-attention.
class TokenAggregatorImpl : public torch::nn::Module {
 public:
  explicit TokenAggregatorImpl(const DfwsgarConfig& config)
      : dropout_(config.layer_config.dropout) {
    const int64_t width = config.layer_config.width;
    tokens_ = register_parameter("tokens", at::randn({config.token_count, 1, width}));
    for (int64_t i = 0; i < config.layer_count; ++i) {
      layers_.emplace_back(
          register_module(fmt::format("layer{}", i), DetrDecoderLayer(config.layer_config)));
    }
    decoder_norm_ = register_module("found_norm", LayerNorm(width));
    temporal_conv1_ = register_module("time1", Linear(3 * width, width));
    temporal_conv2_ = register_module("time2", Linear(3 * width, width));
    temporal_norm_ = register_module("time_norm", LayerNorm(width));
    token_attention_ =
        register_module("join", SelfAttention(width, config.layer_config.head_count, dropout_));
    token_attention_norm_ = register_module("join_norm", LayerNorm(width));
  }

  BackboneOutput forward(const SceneTokens& scene) {
    const ops::PackedLayout packing(scene.location_packing.get_set_count(), tokens_.size(0));
    const Tensor tokens = tokens_.repeat({packing.get_set_count(), 1, 1});
    const Tensor keys = scene.features + scene.position_embedding;
    Tensor state = tokens.new_zeros({tokens.size(0), keys.size(1), keys.size(2)});
    for (DetrDecoderLayer& layer : layers_) state = layer(state, tokens, packing, keys, scene);

    const Tensor hidden = apply_temporal_conv(temporal_conv1_, decoder_norm_(state));
    const Tensor temporal_features = apply_temporal_conv(temporal_conv2_, hidden);  // [B Q, K, D]
    const Tensor pooled_tokens = temporal_norm_(temporal_features.mean(1));
    const Tensor attended_tokens = token_attention_norm_->add_and_normalize(
        token_attention_(pooled_tokens, packing), pooled_tokens, dropout_);
    return {.scales = {packing.mean(attended_tokens)}, .frames = packing.mean(temporal_features)};
  }

 private:
  Tensor tokens_;
  std::vector<DetrDecoderLayer> layers_;
  LayerNorm decoder_norm_{nullptr};
  Linear temporal_conv1_{nullptr};
  Linear temporal_conv2_{nullptr};
  LayerNorm temporal_norm_{nullptr};
  SelfAttention token_attention_{nullptr};
  LayerNorm token_attention_norm_{nullptr};
  double dropout_;
};
TORCH_MODULE(TokenAggregator);

std::shared_ptr<SceneTokenizer> make_stem(const DfwsgarConfig& config, const InputShape& shape) {
  if (config.rgb_config.is_enabled)
    return std::make_shared<FeatureMapStem>(config.layer_config.width);
  return std::make_shared<JointStem>(shape, config.layer_config.width);
}

class Dfwsgar : public Backbone {
 public:
  Dfwsgar(const DfwsgarConfig& config, const InputShape& shape)
      : frame_count_(config.sampled_frame_count),
        stem_(register_module("stem", make_stem(config, shape))),
        aggregator_(register_module("reasoner", TokenAggregator(config))) {}

  [[nodiscard]] int64_t get_training_frame_count() const override { return frame_count_; }

  BackboneOutput forward(const batching::Batch& batch) override {
    return aggregator_(stem_->forward(batch, sample_frames(batch, frame_count_, is_training())));
  }

 private:
  int64_t frame_count_;  // the number of sampled frames
  std::shared_ptr<SceneTokenizer> stem_;
  TokenAggregator aggregator_;
};

}  // namespace

BackboneSpec configure_dfwsgar(ConfigSection& model) {
  DfwsgarConfig config;
  read_encoder_config(model, config.layer_config, /*expansion_factor=*/2);
  model.read("tokens", config.token_count, make_closed_range(1, 256));
  model.read("layers", config.layer_count, make_closed_range(1, 12));
  model.read("sampled_frames", config.sampled_frame_count, kFrameCountRange);
  config.rgb_config = read_rgb_config(model);
  return apply_rgb_config({.scales = {"group"},
                           .width = config.layer_config.width,
                           .build = make_factory<Dfwsgar>(config)},
                          config.rgb_config, data::InputModality::kFrames);
}

}  // namespace osgar::models
