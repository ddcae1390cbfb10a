#pragma once

#include <ATen/core/Tensor.h>

// A trained network's maximum probability often rounds to 1, even in float64, and the naive
// formulas would then score all such clips 0. These functions preserve their order.

namespace osgar::openset {

/// Returns 1 - MSP (the maximum softmax probability), [B] float64. logits: [B, C]
at::Tensor compute_msp_score(const at::Tensor& logits);

/// Returns H(mean p) - mean H(p) in nats, [B] float64. logits: [samples, B, C]
at::Tensor compute_mutual_information(const at::Tensor& logits);

/// Returns log(mean p), [B, C]. logits: [samples, B, C]
at::Tensor compute_log_mean_probability(const at::Tensor& logits);

/// Returns the batch mean of the cross-entropy. logits: [B, C]; labels: [B] int64
at::Tensor compute_cross_entropy(const at::Tensor& logits, const at::Tensor& labels);

}  // namespace osgar::openset
