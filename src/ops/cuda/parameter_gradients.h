#pragma once

#include "ops/cuda/launch.h"

namespace osgar::ops::cuda {

// Each function that returns a parameter's gradient returns an undefined tensor instead if the
// current step has stored or queued that gradient in its flat buffer.

/// Returns the column sums of `rows` [R, parameter.numel()] as the gradient of `parameter`.
Tensor sum_rows_into_gradient(Tensor rows, const Tensor& parameter);

/// Returns grad^T x in float32 as the gradient of `weight`. grad: [R, out]; x: [R, in]
Tensor compute_weight_gradient(const Tensor& grad, const Tensor& x, const Tensor& weight);

}  // namespace osgar::ops::cuda
