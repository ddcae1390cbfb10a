#pragma once

#include "osgar/models/layers/basic.h"

namespace osgar::models {

/// Applies multi-head attention among the members of each set: [P, ..., D] -> [P, ..., D].
class SelfAttentionImpl : public torch::nn::Module {
 public:
  SelfAttentionImpl(int64_t width, int64_t head_count, double dropout);

  at::Tensor forward(const at::Tensor& x, const ops::PackedLayout& packing);

 private:
  Linear qkv_;
  Linear output_;
  int64_t head_count_;
  double dropout_;
};
TORCH_MODULE(SelfAttention);

struct EncoderConfig {
  int64_t width = 256;  // D
  int64_t head_count = 2;
  int64_t feed_forward_width = 1024;
  double dropout = 0.2;
};

/// Throws UserError for the key `width` unless `head_count` divides it.
void check_head_count(ConfigSection& section, int64_t width, int64_t head_count);

/// Reads `width`, `heads`, `feed_forward` and `dropout`, with `config` as the defaults. If
/// `expansion_factor` is positive, `feed_forward` defaults to that multiple of `width`.
void read_encoder_config(ConfigSection& section, EncoderConfig& config,
                         int64_t expansion_factor = 0);

/// A post-norm Transformer encoder layer (Vaswani et al. 2017).
class EncoderLayerImpl : public torch::nn::Module {
 public:
  explicit EncoderLayerImpl(const EncoderConfig& config);

  /// Attends over the members of each set: [P, ..., D] -> [P, ..., D].
  at::Tensor forward(const at::Tensor& x, const ops::PackedLayout& packing);
  /// Attends over unpadded sequences: [S, L, D] -> [S, L, D].
  at::Tensor encode_sequences(const at::Tensor& sequences);

 private:
  SelfAttention attention_;
  LayerNorm attention_norm_;
  Mlp feed_forward_;
  LayerNorm feed_forward_norm_;
  double dropout_;
};
TORCH_MODULE(EncoderLayer);

/// Applies multi-head attention from queries to keys; see ops::cross_attention for the shapes.
class CrossAttentionImpl : public torch::nn::Module {
 public:
  explicit CrossAttentionImpl(const EncoderConfig& config);

  at::Tensor forward(const at::Tensor& queries, const ops::PackedLayout& query_packing,
                     const at::Tensor& keys, const at::Tensor& values,
                     const ops::PackedLayout& key_packing);

 private:
  Linear query_;
  Linear key_;
  Linear value_;
  Linear output_;
  int64_t head_count_;
  Dropout dropout_;
};
TORCH_MODULE(CrossAttention);

/// The feed-forward sublayer of a pre-norm Transformer layer, followed by the next LayerNorm.
class PreNormFeedForwardImpl : public torch::nn::Module {
 public:
  explicit PreNormFeedForwardImpl(const EncoderConfig& config);

  /// Returns LayerNorm(y + FFN(LayerNorm(y))), where y = x + attention_output. All are [..., D].
  at::Tensor forward(const at::Tensor& x, const at::Tensor& attention_output);

 private:
  LayerNorm feed_forward_norm_;
  Mlp feed_forward_;
  LayerNorm output_norm_;
  Dropout dropout_;
};
TORCH_MODULE(PreNormFeedForward);

/// Pre-norm layers of cross-attention and feed-forward, with no self-attention. Each takes its
/// residual from the normalized query, as in GroupFormer.
class CrossDecoderImpl : public torch::nn::Module {
 public:
  CrossDecoderImpl(const EncoderConfig& config, int64_t layer_count);

  /// queries: [Q, ..., D], packed by `query_packing`
  /// memory:  [P, ..., D], packed by `key_packing`
  at::Tensor forward(const at::Tensor& queries, const ops::PackedLayout& query_packing,
                     const at::Tensor& memory, const ops::PackedLayout& key_packing);

 private:
  LayerNorm norm_;
  std::vector<std::pair<CrossAttention, PreNormFeedForward>> layers_;
};
TORCH_MODULE(CrossDecoder);

}  // namespace osgar::models
