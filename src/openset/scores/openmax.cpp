#include <cmath>
#include <numeric>

#include "openset/scores/builtin.h"
#include "openset/scores/fitted_score.h"
#include "torch_utils/tensor_conversion.h"

namespace osgar::openset {
namespace {

using at::Tensor;

struct OpenMaxConfig {
  int64_t tail_size = 20;           // the number of distances per class in the Weibull fit
  int64_t revised_class_count = 3;  // the number of top logits that are reduced
};

/// Returns [shape, scale] of the maximum-likelihood Weibull of the `tail_size` largest `distances`.
Tensor fit_weibull(const Tensor& distances, int64_t tail_size) {
  const Tensor tail = std::get<0>(distances.topk(std::min(tail_size, distances.numel())));
  const auto log_tail = torch_utils::to_vector<double>(tail.clamp_min(1e-12).log());  // descending
  const auto count = static_cast<double>(log_tail.size());
  const double mean_log = std::reduce(log_tail.begin(), log_tail.end()) / count;
  // Returns sum(x^k) and sum(x^k log x), both divided by max(x)^k to prevent overflow.
  const auto compute_power_sums = [&](double k) {
    std::pair sums(0.0, 0.0);
    for (const double log_distance : log_tail) {
      const double power = std::exp(k * (log_distance - log_tail.front()));
      sums.first += power;
      sums.second += power * log_distance;
    }
    return sums;
  };
  // The shape k solves sum(x^k log x) / sum(x^k) - mean(log x) = 1 / k. The LHS increases with k.
  double min_shape = 1e-2;
  double max_shape = 1e3;  // equal distances converge to this bound, a step function
  for (int iteration = 0; iteration < 50; ++iteration) {
    const double k = std::sqrt(min_shape * max_shape);
    const auto [power_sum, weighted_log_sum] = compute_power_sums(k);
    (weighted_log_sum / power_sum - mean_log < 1 / k ? min_shape : max_shape) = k;
  }
  const double log_scale =
      log_tail.front() + std::log(compute_power_sums(min_shape).first / count) / min_shape;
  return at::tensor({min_shape, std::exp(log_scale)}, at::kDouble);
}

class OpenMax : public FittedScore {
 public:
  explicit OpenMax(const OpenMaxConfig& config) : config_(config) {}

 private:
  [[nodiscard]] Tensor extract_features(const InferenceResult& result) const override {
    return result.outputs.logits.to(at::kDouble);
  }

  [[nodiscard]] StateDict fit_state(const Tensor& logits, const Tensor& labels) const override {
    constexpr int64_t kMinClipCount = 3;  // 1 or 2 clips are equidistant from their mean
    const Tensor is_correct = logits.argmax(1) == labels;
    std::vector<Tensor> means;
    std::vector<Tensor> distances;
    for (int64_t k = 0; k < logits.size(1); ++k) {
      Tensor class_logits = logits.index({(labels == k) & is_correct});
      if (class_logits.size(0) == 0) class_logits = logits.index({labels == k});
      means.push_back(class_logits.sum(0) / std::max<int64_t>(class_logits.size(0), 1));
      distances.push_back((class_logits - means.back()).norm(2, 1));
    }
    const Tensor all_distances = at::cat(distances);
    std::vector<Tensor> weibull_params(distances.size());
    std::ranges::transform(distances, weibull_params.begin(), [&](const Tensor& class_distances) {
      return fit_weibull(class_distances.numel() < kMinClipCount ? all_distances : class_distances,
                         config_.tail_size);
    });
    return {{"means", at::stack(means)}, {"weibulls", at::stack(weibull_params, 1)}};
  }

  [[nodiscard]] Tensor compute_distances(const StateDict& fitted_state,
                                         const Tensor& logits) const override {
    const int64_t class_count = logits.size(1);
    const Tensor means = get_state_tensor(fitted_state, "means", {class_count, class_count});
    const Tensor weibull_params = get_state_tensor(fitted_state, "weibulls", {2, class_count});
    const Tensor distance = compute_pairwise_distances(logits, means);
    const Tensor weibull_cdf = -(-(distance / weibull_params[1]).pow(weibull_params[0])).expm1();
    const Tensor rank =
        logits.argsort(/*stable=*/true, 1, /*descending=*/true).argsort(/*stable=*/true, 1);
    const Tensor rank_weight =
        (1 - rank.to(at::kDouble) / std::min(config_.revised_class_count, class_count)).relu();
    const Tensor unknown_logits = logits * rank_weight * weibull_cdf;
    const Tensor all_logits = at::cat({unknown_logits.sum(1, true), logits - unknown_logits}, 1);
    return all_logits.softmax(1).select(1, 0);
  }

  OpenMaxConfig config_;
};

}  // namespace

ScoreSpec configure_openmax(ConfigSection& section, const BackboneSpec& /*backbone*/) {
  OpenMaxConfig config;
  section.read("tail", config.tail_size, make_range_at_least(2));
  section.read("ranks", config.revised_class_count, make_range_at_least(1));
  return [config] { return std::make_shared<OpenMax>(config); };
}

}  // namespace osgar::openset
