#include "models/builtin.h"
#include "ops/set_pooling.h"
#include "osgar/models/layers/basic.h"

namespace osgar::models {
namespace {

using at::Tensor;

struct TracksConfig {
  int64_t width = 64;       // D
  int64_t pose_width = 32;  // width of one person's feature in one frame
  double dropout = 0;
};

/// Embeds each person's entire track independently, and pools the embeddings over people. The
/// output is invariant to person order and to the slot count.
class Tracks : public Backbone {
 public:
  Tracks(const TracksConfig& config, const InputShape& shape)
      : pose_linear_(register_module(
            "pose", Linear(shape.layout.size() * shape.channel_count, config.pose_width))),
        track_mlp_(register_module("track", Mlp(shape.frame_count * config.pose_width, config.width,
                                                config.width, config.dropout))),
        track_norm_(register_module("track_norm", LayerNorm(config.width))),
        group_mlp_(register_module(
            "group", Mlp(3 * config.width, config.width, config.width, config.dropout))),
        group_norm_(register_module("group_norm", LayerNorm(config.width))) {}

  BackboneOutput forward(const batching::Batch& batch) override {
    const ops::PackedLayout people(batch.present, batch.joints);
    const Tensor poses = people.pack(batch.joints).flatten(2);  // [P, T, J F]
    const Tensor track_features = pose_linear_(poses, /*apply_relu=*/true).flatten(1);
    const Tensor track_embeddings = track_norm_(track_mlp_(track_features));  // [P, D]
    // [B, 3 D]: the mean, maximum and standard deviation over people.
    const Tensor statistics = ops::pool_set_statistics(track_embeddings, people);
    BackboneOutput output{.scales = statistics.chunk(3, 1)};
    output.scales.push_back(group_norm_(group_mlp_(statistics)));
    return output;
  }

 private:
  Linear pose_linear_;
  Mlp track_mlp_;
  LayerNorm track_norm_;
  Mlp group_mlp_;
  LayerNorm group_norm_;
};

}  // namespace

BackboneSpec configure_tracks(ConfigSection& model) {
  TracksConfig config;
  model.read("width", config.width, kWidthRange);
  model.read("pose_width", config.pose_width, make_closed_range(1, 1024));
  model.read("dropout", config.dropout, kHalfOpenUnitRange);
  return {.scales = {"mean", "maximum", "spread", "group"},
          .width = config.width,
          .build = make_factory<Tracks>(config),
          .has_frames = false};
}

}  // namespace osgar::models
