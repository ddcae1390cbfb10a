#include "openset/scores/gaussians.h"

#include "openset/scores/fitted_score.h"

namespace osgar::openset {

using at::Tensor;

StateDict fit_gaussians(const Tensor& features, const Tensor& labels, double shrinkage) {
  constexpr double kMinVariance = 1e-12;  // the variance is 0 if every class has one clip
  const auto [unique_labels, class_indices, class_sizes] = at::_unique2(labels, true, true, true);
  const Tensor means = at::zeros({unique_labels.numel(), features.size(1)}, features.options())
                           .index_add_(0, class_indices, features) /
                       class_sizes.unsqueeze(1);
  const Tensor residuals = means.index_select(0, class_indices).sub_(features);
  const Tensor covariance = residuals.t().mm(residuals) / features.size(0);
  const Tensor variance = covariance.diagonal().mean().clamp_min(kMinVariance);
  const Tensor identity = at::eye(features.size(1), features.options());
  const Tensor cholesky = at::linalg_cholesky(covariance.lerp(variance * identity, shrinkage));
  const Tensor whitening = at::linalg_solve_triangular(cholesky, identity, false).t().contiguous();
  return {{"whitening", whitening}, {"means", means.mm(whitening)}};
}

Tensor compute_min_distance(const StateDict& fitted_state, const std::string& prefix,
                            const Tensor& features) {
  const int64_t width = features.size(1);
  const Tensor whitening = get_state_tensor(fitted_state, prefix + "whitening", {width, width});
  const Tensor means = get_state_tensor(fitted_state, prefix + "means", {kAnySize, width});
  return compute_pairwise_distances(features.mm(whitening), means).amin(1).square();
}

}  // namespace osgar::openset
