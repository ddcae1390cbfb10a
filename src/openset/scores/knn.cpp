#include "openset/scales.h"
#include "openset/scores/builtin.h"
#include "openset/scores/fitted_score.h"

namespace osgar::openset {
namespace {

using at::Tensor;

struct KnnConfig {
  std::vector<size_t> scale_indices;
  int64_t k = 5;  // clamped to the number of training clips
};

class Knn : public FittedScore {
 public:
  explicit Knn(KnnConfig config) : config_(std::move(config)) {}

 private:
  [[nodiscard]] Tensor extract_features(const InferenceResult& result) const override {
    return concatenate_normalized_features(result.outputs, config_.scale_indices);
  }

  [[nodiscard]] StateDict fit_state(const Tensor& features,
                                    const Tensor& /*labels*/) const override {
    return {{"bank", features.to(at::kFloat)},
            {"squares", features.norm(2, 1).square().to(at::kFloat)}};
  }

  [[nodiscard]] Tensor compute_distances(const StateDict& fitted_state,
                                         const Tensor& features) const override {
    const Tensor bank =
        get_state_tensor(fitted_state, "bank", {kAnySize, features.size(1)}, at::kFloat);
    const Tensor squared_norms =
        get_state_tensor(fitted_state, "squares", {bank.size(0)}, at::kFloat);
    // The search ranks by |b|^2 - 2 x.b in float32. The neighbor's distance is computed in float64.
    const Tensor sort_keys = at::addmm(squared_norms, features.to(at::kFloat), bank.t(), 1, -2);
    const int64_t k = std::min(config_.k, bank.size(0));
    const Tensor indices = std::get<1>(sort_keys.topk(k, 1, /*largest=*/false)).select(1, -1);
    return (features - bank.index_select(0, indices)).square().sum(1);
  }

  KnnConfig config_;
};

}  // namespace

ScoreSpec configure_knn(ConfigSection& section, const BackboneSpec& backbone) {
  KnnConfig config{read_scale_indices(section, backbone)};
  section.read("k", config.k, make_range_at_least(1));
  return [config] { return std::make_shared<Knn>(config); };
}

}  // namespace osgar::openset
