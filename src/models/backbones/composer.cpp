#include <array>

#include "models/backbones/composer_tokens.h"
#include "models/builtin.h"
#include "models/layers/auxiliary_losses.h"
#include "models/layers/transformer.h"

namespace osgar::models {
namespace {

using at::Tensor;
using composer::GroupTokens;
using composer::TokenLayout;

constexpr std::array kScaleNames = {"joint", "person", "interaction", "group"};
// The reference implementation weights the last block's terms 3 and all others 1. Here the last
// block's group term is the method's loss, with weight 1, so all weights are divided by 3.
constexpr double kIntermediateLossWeight = 1.0 / 3;

struct ComposerConfig {
  int64_t width = 256;
  int64_t feed_forward_width = 0;  // defaults to 4 * width
  std::vector<int64_t> head_counts = {2, 8, 2, 2};
  std::vector<double> dropout = {0.5, 0.2, 0.2, 0};
  int64_t block_count = 2;
  composer::Grouping grouping = composer::Grouping::kTeams;
  int64_t prototype_count = 100;
  double action_loss_weight = 1;
  double cluster_loss_weight = kIntermediateLossWeight;
};

/// The tokens of every scale, zeros where absent.
struct Tokens {
  Tensor joints;                   // [B, N J, D]
  Tensor people;                   // [B, N, D]
  Tensor pairs;                    // [B, N (N - 1), D]
  Tensor groups;                   // [B, 2, D]
  std::vector<Tensor> cls_tokens;  // [B, D] after each scale; the last enters the next block
  Tensor group_indices = {};       // [B, N]: each person's group
};

/// An encoder layer for each scale. Each scale's outputs are added to the tokens of coarser ones.
class MultiscaleBlockImpl : public torch::nn::Module {
 public:
  MultiscaleBlockImpl(const ComposerConfig& config, const InputShape& shape)
      : person_mlp_(register_module(
            "to_person", Mlp(shape.layout.size() * config.width, config.width, config.width))),
        pair_mlp_(register_module("to_pair", Mlp(2 * config.width, config.width, config.width))),
        group_tokenizer_(register_module(
            "to_group", GroupTokens(config.grouping, shape.max_person_count, config.width))) {
    for (size_t i = 0; i < kScaleNames.size(); ++i) {
      const EncoderConfig encoder_config{config.width, config.head_counts[i],
                                         config.feed_forward_width, config.dropout[i]};
      layers_.emplace_back(register_module(kScaleNames[i], EncoderLayer(encoder_config)));
    }
  }

  Tokens forward(const Tokens& input, const TokenLayout& layout) {
    Tokens output;
    Tensor cls_token = input.cls_tokens.back().unsqueeze(1);
    const auto encode_scale = [&](const Tensor& tokens, const ops::PackedLayout& packing) {
      EncoderLayer& layer = layers_[output.cls_tokens.size()];
      const auto split_tokens =
          packing.unpack(layer(packing.pack(at::cat({cls_token, tokens}, 1)), packing))
              .split_with_sizes({1, tokens.size(1)}, 1);
      cls_token = split_tokens[0];
      output.cls_tokens.push_back(cls_token.squeeze(1));
      return split_tokens[1];
    };
    output.joints = encode_scale(input.joints, layout.joint_sequence);
    const ops::PackedLayout& people = layout.people;
    const Tensor joint_tokens =
        people.pack(output.joints.reshape({people.get_set_count(), people.get_slot_count(), -1}));
    output.people = encode_scale(input.people + people.unpack(person_mlp_(joint_tokens)),
                                 layout.person_sequence);
    const Tensor pair_tokens = compute_pair_tokens(pair_mlp_, output.people, layout);
    output.pairs = encode_scale(input.pairs + pair_tokens, layout.pair_sequence);
    const auto [group_tokens, group_indices] = group_tokenizer_(output.people, layout);
    output.groups = encode_scale(input.groups + group_tokens, layout.group_sequence);
    output.group_indices = group_indices;
    return output;
  }

 private:
  Mlp person_mlp_;
  Mlp pair_mlp_;
  GroupTokens group_tokenizer_;
  std::vector<EncoderLayer> layers_;
};
TORCH_MODULE(MultiscaleBlock);

class Composer : public Backbone {
 public:
  Composer(const ComposerConfig& config, const InputShape& shape)
      : config_(config), axis_count_(std::min(shape.channel_count, 2L)) {
    const int64_t slot_count = shape.max_person_count;
    register_attention_length(slot_count * shape.layout.size(), "people x joints", "data.slots");
    register_attention_length(slot_count * (slot_count - 1), "people x (people - 1)", "data.slots");
    const int64_t width = config.width;
    joint_tokenizer_ = register_module("joints", composer::JointTokens(shape, width));
    person_mlp_ = register_module(
        "people", Mlp(shape.layout.size() * shape.frame_count * axis_count_, width, width));
    pair_mlp_ = register_module("pairs", Mlp(2 * width, width, width));
    group_tokenizer_ = register_module("groups", GroupTokens(config.grouping, slot_count, width));
    cls_token_ = register_parameter("cls", at::randn({width}));
    for (int64_t i = 0; i < config.block_count; ++i) {
      blocks_.emplace_back(
          register_module(fmt::format("block{}", i), MultiscaleBlock(config, shape)));
      const at::NoGradGuard no_grad;  // all blocks start as copies of the first
      at::_foreach_copy_(blocks_.back()->parameters(), blocks_.front()->parameters());
    }
    for (const char* scale_name : kScaleNames) {
      norms_.emplace_back(register_module(fmt::format("{}_norm", scale_name), LayerNorm(width)));
    }
    prototypes_ =
        register_parameter("prototypes", normalize_l2(at::randn({config.prototype_count, width})));
    activity_head_ = register_module("activity", AuxiliaryClassifier(width, shape.class_count));
    if (shape.action_count > 0 && config.action_loss_weight > 0) {
      action_head_ = register_module("action", AuxiliaryClassifier(width, shape.action_count));
    }
  }

  BackboneOutput forward(const batching::Batch& batch) override {
    const TokenLayout layout(batch);
    Tokens tokens = embed_tokens(batch, layout);
    std::vector<Loss> losses;
    for (size_t i = 0; i < blocks_.size(); ++i) {
      tokens = blocks_[i](tokens, layout);
      if (i + 1 == blocks_.size()) {
        for (size_t s = 0; s < kScaleNames.size(); ++s) {
          tokens.cls_tokens[s] = norms_[s](tokens.cls_tokens[s]);
        }
        tokens.people = norms_[1](tokens.people);
      }
      if (is_training()) append_losses(i, tokens, batch.clips, losses);
    }
    return {
        .scales = tokens.cls_tokens, .subgroup_indices = tokens.group_indices, .losses = losses};
  }

 private:
  Tokens embed_tokens(const batching::Batch& batch, const TokenLayout& layout) {
    const Tensor positions = layout.people.pack(batch.joints).narrow(-1, 0, axis_count_);
    const Tensor person_tokens = layout.people.unpack(person_mlp_(positions.flatten(1)));
    return {joint_tokenizer_(batch, layout),
            person_tokens,
            compute_pair_tokens(pair_mlp_, person_tokens, layout),
            group_tokenizer_(person_tokens, layout).tokens,
            {cls_token_.expand({person_tokens.size(0), -1})}};
  }

  void append_losses(size_t block_index, const Tokens& tokens, const batching::ClipTensors& clips,
                     std::vector<Loss>& losses) {
    const bool is_last_block = block_index + 1 == blocks_.size();
    const double weight = is_last_block ? 1 : kIntermediateLossWeight;
    // The open-set method classifies the final CLS token.
    const int64_t scale_count = std::ssize(kScaleNames) - (is_last_block ? 1 : 0);
    const Tensor cls_tokens = at::stack(tokens.cls_tokens);
    const std::string prefix = fmt::format("block{}_", block_index + 1);
    const Tensor class_loss = activity_head_->compute_loss(
        cls_tokens.narrow(0, 0, scale_count).flatten(0, 1), clips.labels.repeat({scale_count}));
    losses.push_back({prefix + "class", class_loss, weight * static_cast<double>(scale_count)});
    if (action_head_) {
      const Tensor loss =
          action_head_->compute_loss(tokens.people.flatten(0, 1), clips.actions.flatten());
      losses.push_back({prefix + "action", loss, weight * config_.action_loss_weight});
    }
    if (is_last_block) {
      losses.push_back({"cluster", compute_swapped_prediction_loss(cls_tokens, prototypes_),
                        config_.cluster_loss_weight});
    }
  }

  ComposerConfig config_;
  int64_t axis_count_;  // the number of leading channels in a person token
  composer::JointTokens joint_tokenizer_{nullptr};
  Mlp person_mlp_{nullptr};
  Mlp pair_mlp_{nullptr};
  GroupTokens group_tokenizer_{nullptr};
  Tensor cls_token_;
  std::vector<MultiscaleBlock> blocks_;
  std::vector<LayerNorm> norms_;
  Tensor prototypes_;
  AuxiliaryClassifier activity_head_{nullptr};
  AuxiliaryClassifier action_head_{nullptr};
};

/// Reads `key` as one value per scale, or as a single value for all scales.
template <typename Number>
void read_per_scale(ConfigSection& model, std::string_view key, std::vector<Number>& values,
                    NumericRange range) {
  model.read(key, values, range);
  if (values.size() == 1) values = std::vector(kScaleNames.size(), values.front());
  if (values.size() != kScaleNames.size()) {
    model.throw_invalid_value(key, fmt::format("has {} values; expected 1, or 1 for each of {}.",
                                               values.size(), fmt::join(kScaleNames, ", ")));
  }
}

}  // namespace

BackboneSpec configure_composer(ConfigSection& model) {
  ComposerConfig config;
  model.read("width", config.width, kWidthRange);
  config.feed_forward_width = 4 * config.width;
  model.read("feed_forward", config.feed_forward_width, make_closed_range(1, 16384));
  read_per_scale(model, "heads", config.head_counts, make_closed_range(1, 64));
  read_per_scale(model, "dropout", config.dropout, kHalfOpenUnitRange);
  for (const int64_t head_count : config.head_counts)
    check_head_count(model, config.width, head_count);
  model.read("blocks", config.block_count, make_closed_range(1, 12));
  model.read_enum("grouping", config.grouping, {"teams", "kmeans"});
  model.read("prototypes", config.prototype_count, make_closed_range(2, 65536));
  model.read("action_loss_weight", config.action_loss_weight, make_range_at_least(0));
  model.read("cluster_loss_weight", config.cluster_loss_weight, make_range_at_least(0));
  return {.scales = {kScaleNames.begin(), kScaleNames.end()},
          .width = config.width,
          .build = make_factory<Composer>(config),
          .uses_action_labels = config.action_loss_weight > 0,
          .has_frames = false};
}

}  // namespace osgar::models
