#include "models/layers/transformer.h"

#include <fmt/format.h>

#include "ops/attention.h"

namespace osgar::models {
namespace {

using at::Tensor;

Linear make_projection(int64_t width) {
  Linear layer(width, width);
  layer->init_xavier();
  return layer;
}

}  // namespace

SelfAttentionImpl::SelfAttentionImpl(int64_t width, int64_t head_count, double dropout)
    : qkv_(register_module("qkv", Linear(width, 3 * width))),
      output_(register_module("output", Linear(width, width))),
      head_count_(head_count),
      dropout_(dropout) {
  const at::NoGradGuard no_grad;
  qkv_->init_xavier();
  output_->bias.zero_();
}

Tensor SelfAttentionImpl::forward(const Tensor& x, const ops::PackedLayout& packing) {
  return output_(ops::self_attention(qkv_(x), packing, head_count_, is_training() ? dropout_ : 0));
}

void check_head_count(ConfigSection& section, int64_t width, int64_t head_count) {
  if (width % head_count == 0) return;
  section.throw_invalid_value(
      "width", fmt::format("is {}, but must be a multiple of the {} heads.", width, head_count));
}

void read_encoder_config(ConfigSection& section, EncoderConfig& config, int64_t expansion_factor) {
  section.read("width", config.width, kWidthRange);
  if (expansion_factor > 0) config.feed_forward_width = expansion_factor * config.width;
  section.read("heads", config.head_count, make_closed_range(1, 64));
  section.read("feed_forward", config.feed_forward_width, make_closed_range(1, 16384));
  section.read("dropout", config.dropout, kHalfOpenUnitRange);
  check_head_count(section, config.width, config.head_count);
}

EncoderLayerImpl::EncoderLayerImpl(const EncoderConfig& config)
    : attention_(register_module("attention",
                                 SelfAttention(config.width, config.head_count, config.dropout))),
      attention_norm_(register_module("attention_norm", LayerNorm(config.width))),
      feed_forward_(register_module("feed_forward", Mlp(config.width, config.feed_forward_width,
                                                        config.width, config.dropout))),
      feed_forward_norm_(register_module("feed_forward_norm", LayerNorm(config.width))),
      dropout_(config.dropout) {}

Tensor EncoderLayerImpl::forward(const Tensor& x, const ops::PackedLayout& packing) {
  const Tensor hidden = attention_norm_->add_and_normalize(attention_(x, packing), x, dropout_);
  return feed_forward_norm_->add_and_normalize(feed_forward_(hidden), hidden, dropout_);
}

Tensor EncoderLayerImpl::encode_sequences(const Tensor& sequences) {
  const ops::PackedLayout packing(sequences.size(0), sequences.size(1));
  return packing.unpack(forward(packing.pack(sequences), packing));
}

CrossAttentionImpl::CrossAttentionImpl(const EncoderConfig& config)
    : query_(register_module("query", make_projection(config.width))),
      key_(register_module("key", make_projection(config.width))),
      value_(register_module("value", make_projection(config.width))),
      output_(register_module("output", make_projection(config.width))),
      head_count_(config.head_count),
      dropout_(register_module("dropout", Dropout(config.dropout))) {}

Tensor CrossAttentionImpl::forward(const Tensor& queries, const ops::PackedLayout& query_packing,
                                   const Tensor& keys, const Tensor& values,
                                   const ops::PackedLayout& key_packing) {
  return output_(ops::cross_attention(query_(queries), query_packing, key_(keys), value_(values),
                                      key_packing, head_count_, dropout_->get_probability()));
}

PreNormFeedForwardImpl::PreNormFeedForwardImpl(const EncoderConfig& config)
    : feed_forward_norm_(register_module("feed_forward_norm", LayerNorm(config.width))),
      feed_forward_(register_module("feed_forward", Mlp(config.width, config.feed_forward_width,
                                                        config.width, config.dropout))),
      output_norm_(register_module("output_norm", LayerNorm(config.width))),
      dropout_(register_module("dropout", Dropout(config.dropout))) {}

Tensor PreNormFeedForwardImpl::forward(const Tensor& x, const Tensor& attention_output) {
  const Tensor y = x + dropout_(attention_output);
  return output_norm_->add_and_normalize(feed_forward_(feed_forward_norm_(y)), y,
                                         dropout_->get_probability());
}

CrossDecoderImpl::CrossDecoderImpl(const EncoderConfig& config, int64_t layer_count)
    : norm_(register_module("norm", LayerNorm(config.width))) {
  for (int64_t i = 0; i < layer_count; ++i) {
    auto attention = register_module(fmt::format("attention{}", i), CrossAttention(config));
    auto feed_forward = register_module(fmt::format("tail{}", i), PreNormFeedForward(config));
    layers_.emplace_back(std::move(attention), std::move(feed_forward));
  }
}

Tensor CrossDecoderImpl::forward(const Tensor& queries, const ops::PackedLayout& query_packing,
                                 const Tensor& memory, const ops::PackedLayout& key_packing) {
  Tensor x = norm_(queries);
  for (auto& [attention, feed_forward] : layers_) {
    x = feed_forward(x, attention(x, query_packing, memory, memory, key_packing));
  }
  return x;
}

}  // namespace osgar::models
