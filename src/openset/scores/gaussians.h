#pragma once

#include "osgar/openset/network.h"

namespace osgar::openset {

constexpr double kDefaultShrinkage = 0.1;  // the weight of the scaled identity in the covariance

/// Fits one Gaussian per label, with a shared covariance L L^T. Returns "whitening" = L^-T and the
/// whitened "means". features: [B, W]; labels: [B] int64
StateDict fit_gaussians(const at::Tensor& features, const at::Tensor& labels, double shrinkage);

/// Returns the squared distance to the nearest of the Gaussians stored under `prefix`, [B].
at::Tensor compute_min_distance(const StateDict& fitted_state, const std::string& prefix,
                                const at::Tensor& features);

}  // namespace osgar::openset
