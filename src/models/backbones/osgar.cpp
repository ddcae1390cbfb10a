#include "models/builtin.h"
#include "models/layers/transformer.h"
#include "ops/kmeans.h"
#include "ops/set_pooling.h"
#include "ops/slot_mlp.h"
#include "osgar/models/stems/keypoint_embedding.h"
#include "torch_utils/precision.h"

namespace osgar::models {
namespace {

using at::Tensor;

/// The input of k-means (Table 4).
enum class ClusteringInput : uint8_t {
  kSimilarity,         // the rows of eq. 4
  kPosition,           // each person's mean position
  kFeature,            // each person's feature sequence
  kCenteredSimilarity  // the rows of eq. 4, after subtracting the clip's mean feature sequence
};

struct OsgarConfig {
  EncoderConfig encoder_config;
  EmbeddingConfig embedding_config;
  int64_t subgroup_count = 2;  // M
  ClusteringInput clustering_input = ClusteringInput::kSimilarity;
};

/// Eq. 4: returns each person's subgroup index, [B, N], given the individual `features` [P, T, D].
Tensor cluster_subgroups(const OsgarConfig& config, const batching::Batch& batch,
                         const Tensor& features, const ops::PackedLayout& people) {
  const at::NoGradGuard no_grad;
  const torch_utils::Float32Guard float32_guard;
  if (config.clustering_input == ClusteringInput::kSimilarity) {
    return ops::cluster_by_similarity(features, people, config.subgroup_count);
  }
  if (config.clustering_input == ClusteringInput::kPosition) {
    const Tensor positions = batch.clips.keypoints.nanmean(at::IntArrayRef{2, 3}).nan_to_num();
    return ops::kmeans(positions, batch.present, config.subgroup_count);
  }
  const Tensor packed_features = torch_utils::promote_to_float32(features);
  const Tensor padded_features = people.unpack(packed_features);
  if (config.clustering_input == ClusteringInput::kFeature) {
    return ops::kmeans(padded_features.flatten(2), batch.present, config.subgroup_count);
  }
  const Tensor centered = people.pack(padded_features - people.mean(packed_features).unsqueeze(1));
  return ops::cluster_by_similarity(centered, people, config.subgroup_count);
}

/// OSGAR's Evidence Aware Collection (eq. 1-7).
class Osgar : public Backbone {
 public:
  Osgar(const OsgarConfig& config, const InputShape& shape) : config_(config) {
    const int64_t slot_count = shape.max_person_count;
    const int64_t width = config.encoder_config.width;
    embedding_ =
        register_module("embedding", KeypointEmbedding(config.embedding_config, shape, width));
    individual_encoder_ = register_module("individual", EncoderLayer(config.encoder_config));
    subgroup_mlp_ = register_module("to_subgroup", Mlp(slot_count * width, width, width));
    subgroup_encoder_ = register_module("subgroup", EncoderLayer(config.encoder_config));
    group_mlp_ = register_module("to_group",
                                 Mlp((slot_count + config.subgroup_count) * width, width, width));
    group_encoder_ = register_module("group", EncoderLayer(config.encoder_config));
  }

  BackboneOutput forward(const batching::Batch& batch) override {
    const ops::PackedLayout people(batch.present, batch.joints);
    const ops::PackedLayout subgroup_packing(people.get_set_count(), config_.subgroup_count);
    const ops::PackedLayout group_packing(people.get_set_count(), 1);

    const Tensor embeddings = embedding_(people.pack(batch.joints));         // eq. 1-2
    const Tensor person_features = individual_encoder_(embeddings, people);  // eq. 3: [P, T, D]

    // Eq. 4-6. The subgroup features are [B M, T, D].
    const Tensor subgroup_indices = cluster_subgroups(config_, batch, person_features, people);
    const ops::Partition partition{subgroup_indices, config_.subgroup_count};
    Tensor tokens = apply_slot_mlp(subgroup_mlp_, {{person_features, people, partition}});
    const Tensor subgroup_features = subgroup_encoder_(tokens, subgroup_packing);

    // Eq. 7. The MLP input is the people of a frame, followed by its subgroups.
    tokens = apply_slot_mlp(group_mlp_,
                            {{person_features, people}, {subgroup_features, subgroup_packing}});
    const Tensor group_features = group_encoder_->encode_sequences(tokens);  // [B, T, D]

    return {.scales = {ops::pool_set_mean(person_features, people),
                       ops::pool_set_mean(subgroup_features, subgroup_packing),
                       ops::pool_set_mean(group_features, group_packing)},
            .frames = group_features,
            .subgroup_indices = subgroup_indices};
  }

 private:
  static Tensor apply_slot_mlp(const Mlp& mlp, const std::vector<ops::SlotInput>& inputs) {
    return ops::slot_mlp(inputs, mlp->hidden_layer->get_affine(), mlp->output_layer->get_affine());
  }

  OsgarConfig config_;
  KeypointEmbedding embedding_{nullptr};
  EncoderLayer individual_encoder_{nullptr};  // IWT: over the people of each frame
  Mlp subgroup_mlp_{nullptr};
  EncoderLayer subgroup_encoder_{nullptr};  // SWT: over the subgroups of each frame
  Mlp group_mlp_{nullptr};
  EncoderLayer group_encoder_{nullptr};  // GWT: over time
};

}  // namespace

BackboneSpec configure_osgar(ConfigSection& model) {
  OsgarConfig config;
  read_encoder_config(model, config.encoder_config);
  read_embedding_config(model, config.embedding_config);
  model.read("subgroups", config.subgroup_count, make_closed_range(1, 32));
  model.read_enum("division", config.clustering_input,
                  {"similarity", "position", "feature", "centered_similarity"});
  return {.scales = {"individual", "subgroup", "group"},
          .width = config.encoder_config.width,
          .build = make_factory<Osgar>(config)};
}

}  // namespace osgar::models
