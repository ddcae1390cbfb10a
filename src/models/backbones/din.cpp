#include "models/backbones/person_backbone.h"
#include "models/builtin.h"
#include "ops/matmul.h"
#include "torch_utils/precision.h"

namespace osgar::models {
namespace {

using at::Tensor;

constexpr int64_t kKernelSize = 3;  // size of the interaction field, in frames and in slots
constexpr int64_t kTapCount = kKernelSize * kKernelSize;

struct DinConfig {
  int64_t width = 256;
  double dropout = 0.3;
  PersonStemConfig stem_config;
};

/// Returns the linear interpolation weights of `position` [...] on a grid: [..., cell_count].
Tensor compute_interpolation_weights(const Tensor& position, int64_t cell_count) {
  // The form 1 - |position - cell| has no gradient at integer positions, where training starts.
  const Tensor lower_index = position.detach().floor().unsqueeze(-1);
  const Tensor fraction = position.unsqueeze(-1) - lower_index;
  const Tensor indices = at::arange(cell_count, position.options());
  return (indices == lower_index) * (1 - fraction) + (indices == lower_index + 1) * fraction;
}

/// Treats people and frames as a grid. Each cell predicts sampling offsets for its 3 x 3 neighbors
/// (the dynamic walk) and their weights (the dynamic relation).
class DynamicInferenceImpl : public torch::nn::Module {
 public:
  explicit DynamicInferenceImpl(const DinConfig& config)
      : field_weight_(register_parameter(
            "field_weight", at::zeros({3 * kTapCount, config.width, kKernelSize, kKernelSize}))),
        field_bias_(register_parameter("field_bias", at::zeros({3 * kTapCount}))),
        value_(register_module("value", Linear(config.width, config.width, /*has_bias=*/false))),
        norm_(register_module("norm", LayerNorm(config.width))),
        adds_residual_last_(config.stem_config.rgb_config.is_enabled) {}

  Tensor forward(const PersonTokens& tokens) {                  // -> [P, T, D]
    const Tensor grid = tokens.people.unpack(tokens.features);  // absent people are zero padding
    Tensor field = at::conv2d(grid.movedim(3, 1), field_weight_, field_bias_, 1, kKernelSize / 2);
    field = torch_utils::promote_to_float32(field.movedim(1, 3));
    const Tensor sampled_features = tokens.people.pack(sample_neighbors(grid, field));
    if (adds_residual_last_) return tokens.features + norm_(value_(sampled_features)).relu();
    return norm_->add_and_normalize(value_(sampled_features), tokens.features, 0).relu();
  }

 private:
  /// grid:  [B, N, T, D]
  /// field: [B, N, T, 27]: each tap's offset across people, its offset in time, and its logit
  static Tensor sample_neighbors(const Tensor& grid, const Tensor& field) {
    const auto field_chunks = field.chunk(3, -1);
    const int64_t slot_count = grid.size(1);
    const int64_t frame_count = grid.size(2);
    const Tensor tap_indices = at::arange(kTapCount, field.options());
    const Tensor slot_indices = at::arange(slot_count, field.options()).view({-1, 1, 1}) +
                                tap_indices.floor_divide(kKernelSize) - 1;
    const Tensor frame_indices = at::arange(frame_count, field.options()).view({-1, 1}) +
                                 tap_indices.remainder(kKernelSize) - 1;
    const Tensor weights =
        ops::matmul(compute_interpolation_weights(slot_indices + field_chunks[0], slot_count).mT(),
                    compute_interpolation_weights(frame_indices + field_chunks[1], frame_count) *
                        field_chunks[2].softmax(-1).unsqueeze(-1));
    const Tensor cells = grid.flatten(1, 2);
    return ops::matmul(weights.view({-1, cells.size(1), cells.size(1)}), cells).view_as(grid);
  }

  Tensor field_weight_;  // zero-initialized, which gives a 3 x 3 average
  Tensor field_bias_;
  Linear value_;
  LayerNorm norm_;
  bool adds_residual_last_;  // as in the reference implementation for ResNet-18
};
TORCH_MODULE(DynamicInference);

class Din : public PersonBackbone {
 public:
  Din(const DinConfig& config, const InputShape& shape)
      : PersonBackbone(config.stem_config, shape, config.width, shape.frame_count),
        relation_module_(register_module("reasoner", DynamicInference(config))),
        dropout_(register_module("dropout", Dropout(config.dropout))) {
    register_attention_length(shape.max_person_count * shape.frame_count, "people x frames",
                              "data.slots or data.frames");
  }

  BackboneOutput forward(const batching::Batch& batch) override {
    const PersonTokens tokens = get_stem().forward(batch, {});
    const Tensor group_features = tokens.people.max(
        dropout_(uses_relation_module() ? relation_module_(tokens) : tokens.features));
    return {.scales = {group_features.mean(1)}, .frames = group_features};
  }

 private:
  DynamicInference relation_module_;
  Dropout dropout_;
};

}  // namespace

BackboneSpec configure_din(ConfigSection& model) {
  DinConfig config;
  model.read("width", config.width, kWidthRange);
  model.read("dropout", config.dropout, kHalfOpenUnitRange);
  config.stem_config.read_keys(model);
  return apply_rgb_config(
      {.scales = {"group"}, .width = config.width, .build = make_factory<Din>(config)},
      config.stem_config.rgb_config, data::InputModality::kFramesAndBoxes);
}

}  // namespace osgar::models
