#include "openset/scores/builtin.h"
#include "openset/scores/fitted_score.h"

namespace osgar::openset {
namespace {

using at::Tensor;

/// The distance of this FittedScore is the residual norm. The energy term is added afterward.
class Vim : public FittedScore {
 public:
  explicit Vim(int64_t max_rank) : max_rank_(max_rank) {}

  Tensor fit_and_score(const InferenceResult& result, const Tensor& video_ids) override {
    // alpha also uses held-out residuals, since in-sample residuals can be near 0.
    const Tensor residual_norm = FittedScore::fit_and_score(result, video_ids);
    const Tensor max_logits = result.outputs.logits.to(at::kDouble).amax(1).abs();
    state["alpha"] = max_logits.mean() / residual_norm.mean().clamp_min(1e-12);
    return add_energy(residual_norm, result.outputs);
  }

  void fit(const InferenceResult& result, const Tensor& video_ids) override {
    fit_and_score(result, video_ids);
  }

  [[nodiscard]] Tensor compute_scores(const InferenceResult& result) const override {
    return add_energy(FittedScore::compute_scores(result), result.outputs);
  }

 private:
  [[nodiscard]] Tensor add_energy(const Tensor& residual, const NetworkOutputs& outputs) const {
    return get_state_tensor(state, "alpha", {}) * residual -
           outputs.logits.to(at::kDouble).logsumexp(1);
  }

  [[nodiscard]] Tensor extract_features(const InferenceResult& result) const override {
    return result.outputs.features.back().to(at::kDouble);
  }

  [[nodiscard]] StateDict fit_state(const Tensor& features,
                                    const Tensor& /*labels*/) const override {
    // ViM's origin is where a linear head's logits are 0. The mean is defined for any head.
    const Tensor origin = features.mean(0);
    const Tensor centered = features - origin;
    const Tensor axes = std::get<1>(at::linalg_eigh(centered.t().mm(centered)));  // ascending
    const int64_t rank = std::min(max_rank_, features.size(0) / 2);
    return {{"origin", origin},
            {"residual_axes", axes.slice(1, 0, features.size(1) - rank).contiguous()}};
  }

  [[nodiscard]] Tensor compute_distances(const StateDict& fitted_state,
                                         const Tensor& features) const override {
    const Tensor origin = get_state_tensor(fitted_state, "origin", {features.size(1)});
    const Tensor axes =
        get_state_tensor(fitted_state, "residual_axes", {features.size(1), kAnySize});
    return (features - origin).mm(axes).norm(2, 1);
  }

  int64_t max_rank_;  // the principal subspace rank, limited to half the clip count
};

}  // namespace

ScoreSpec configure_vim(ConfigSection& section, const BackboneSpec& backbone) {
  int64_t max_rank = backbone.width / 2;
  section.read("dimensions", max_rank,
               make_closed_range(0, static_cast<double>(backbone.width - 1)));
  return [max_rank] { return std::make_shared<Vim>(max_rank); };
}

}  // namespace osgar::openset
