#pragma once

#include <ATen/core/Tensor.h>

// Evidential learning: evidence e >= 0, [B, C], parameterizes a Dirichlet with alpha = e + 1.

namespace osgar::openset {

/// Returns DEAR's evidence: exp(logits), with `logits` clamped to [-10, 10].
at::Tensor compute_exp_evidence(const at::Tensor& logits);

/// Returns U = C / sum(alpha) (eq. 13-14), [B] float64.
at::Tensor compute_uncertainty(const at::Tensor& evidence);

/// Returns the batch mean of log sum(alpha) - log alpha_y (eq. 15). labels: [B] int64
at::Tensor compute_edl_loss(const at::Tensor& evidence, const at::Tensor& labels);

}  // namespace osgar::openset
