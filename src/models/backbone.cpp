#include "osgar/models/backbone.h"

#include "models/builtin.h"
#include "osgar/base/error.h"

namespace osgar::models {

void Backbone::register_attention_length(int64_t token_count, std::string_view length_formula,
                                         std::string_view config_keys) {
  constexpr int64_t kMaxAttentionLength = 4096;
  if (token_count > kMaxAttentionLength) {
    throw_user_error("model.name: attention length {} = {} exceeds {}. Reduce {}.", length_formula,
                     token_count, kMaxAttentionLength, config_keys);
  }
  attention_length_ = std::max(attention_length_, token_count);
}

std::span<const BackboneType> get_backbone_types() {
  static constexpr BackboneType kBackboneTypes[] = {
      {"osgar", "Evidence Aware Collection: individual, subgroup and group encoders",
       configure_osgar},
      {"tracks", "per-person track embeddings, pooled over people", configure_tracks},
      {"composer", "COMPOSER: Transformers over joints, people, pairs and groups",
       configure_composer},
      {"groupformer", "GroupFormer: clustered spatial-temporal attention; adapted to keypoints",
       configure_groupformer},
      {"arg", "Actor Relation Graphs; RGB, or adapted to keypoints", configure_arg},
      {"din", "Dynamic Inference Network; RGB, or adapted to keypoints", configure_din},
      {"dfwsgar", "DFWSGAR: detector-free token queries; RGB, or adapted to keypoints",
       configure_dfwsgar},
      {"statistics", "trivial baseline: a linear map of keypoint statistics or the person count",
       configure_statistics},
  };
  return kBackboneTypes;
}

}  // namespace osgar::models
