#include "batching/clip_statistics.h"
#include "openset/scores/builtin.h"
#include "openset/scores/fitted_score.h"
#include "openset/scores/gaussians.h"

namespace osgar::openset {
namespace {

using at::Tensor;

class PersonCount : public Score {
 public:
  [[nodiscard]] Tensor compute_scores(const InferenceResult& result) const override {
    return -batching::map_clips(result.clips, result.clip_indices, batching::count_people)
                .squeeze(1);
  }
};

class InputStatistics : public FittedScore {
  [[nodiscard]] Tensor extract_features(const InferenceResult& result) const override {
    return batching::map_clips(result.clips, result.clip_indices,
                               batching::compute_clip_statistics);
  }

  [[nodiscard]] StateDict fit_state(const Tensor& features, const Tensor& labels) const override {
    return fit_gaussians(features, at::zeros_like(labels), kDefaultShrinkage);
  }

  [[nodiscard]] Tensor compute_distances(const StateDict& fitted_state,
                                         const Tensor& features) const override {
    return compute_min_distance(fitted_state, "", features);
  }
};

}  // namespace

ScoreSpec configure_person_count(ConfigSection& /*section*/, const BackboneSpec& /*backbone*/) {
  return [] { return std::make_shared<PersonCount>(); };
}

ScoreSpec configure_input_statistics(ConfigSection& /*section*/, const BackboneSpec& /*backbone*/) {
  return [] { return std::make_shared<InputStatistics>(); };
}

}  // namespace osgar::openset
