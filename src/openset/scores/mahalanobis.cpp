#include "openset/scales.h"
#include "openset/scores/builtin.h"
#include "openset/scores/fitted_score.h"
#include "openset/scores/gaussians.h"

namespace osgar::openset {
namespace {

using at::Tensor;

struct MahalanobisConfig {
  bool is_relative = false;
  std::vector<size_t> scale_indices;
  double shrinkage = kDefaultShrinkage;
};

class Mahalanobis : public FittedScore {
 public:
  explicit Mahalanobis(MahalanobisConfig config) : config_(std::move(config)) {}

 private:
  [[nodiscard]] Tensor extract_features(const InferenceResult& result) const override {
    return concatenate_normalized_features(result.outputs, config_.scale_indices);
  }

  [[nodiscard]] StateDict fit_state(const Tensor& features, const Tensor& labels) const override {
    StateDict fitted_state;
    const auto add_gaussians = [&](const char* prefix, const Tensor& group_labels) {
      torch_utils::insert_with_prefix(fitted_state, prefix,
                                      fit_gaussians(features, group_labels, config_.shrinkage));
    };
    add_gaussians("classes.", labels);
    if (config_.is_relative) add_gaussians("all.", at::zeros_like(labels));
    return fitted_state;
  }

  [[nodiscard]] Tensor compute_distances(const StateDict& fitted_state,
                                         const Tensor& features) const override {
    const Tensor distance = compute_min_distance(fitted_state, "classes.", features);
    return config_.is_relative ? distance - compute_min_distance(fitted_state, "all.", features)
                               : distance;
  }

  MahalanobisConfig config_;
};

ScoreSpec configure_variant(ConfigSection& section, const BackboneSpec& backbone,
                            bool is_relative) {
  MahalanobisConfig config{is_relative, read_scale_indices(section, backbone)};
  section.read("shrinkage", config.shrinkage, make_closed_range(1e-6, 1));
  return [config] { return std::make_shared<Mahalanobis>(config); };
}

}  // namespace

ScoreSpec configure_mahalanobis(ConfigSection& section, const BackboneSpec& backbone) {
  return configure_variant(section, backbone, /*is_relative=*/false);
}

ScoreSpec configure_relative_mahalanobis(ConfigSection& section, const BackboneSpec& backbone) {
  return configure_variant(section, backbone, /*is_relative=*/true);
}

}  // namespace osgar::openset
