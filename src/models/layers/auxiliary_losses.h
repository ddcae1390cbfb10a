#pragma once

#include "osgar/models/layers/basic.h"

// Losses that a backbone adds to those of the open-set method. They disable autocast.

namespace osgar::models {

/// A linear classifier that only provides a training signal to the preceding layers.
class AuxiliaryClassifierImpl : public LinearImpl {
 public:
  using LinearImpl::LinearImpl;

  /// Returns the mean cross-entropy over the labeled rows, or 0 if there are none.
  /// features: [R, D]
  /// labels:   [R] int64, -1 for none
  at::Tensor compute_loss(const at::Tensor& features, const at::Tensor& labels);
};
TORCH_MODULE(AuxiliaryClassifier);

/// Returns the swapped prediction loss (Caron et al. 2020): each view of a clip predicts the
/// Sinkhorn cluster assignment of every other view.
/// views:      [V, B, D], V > 1
/// prototypes: [K, D]
at::Tensor compute_swapped_prediction_loss(const at::Tensor& views, const at::Tensor& prototypes);

}  // namespace osgar::models
