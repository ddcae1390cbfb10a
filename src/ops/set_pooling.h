#pragma once

#include "osgar/ops/packed_layout.h"

namespace osgar::ops {

/// The variance offset that keeps the gradient of the standard deviation finite for one member.
constexpr double kSetVarianceEpsilon = 1e-4;

/// Returns the mean over the present members of each set and over all frames.
///
/// tokens:  [P, T, D]
/// returns: [B, D]
at::Tensor pool_set_mean(const at::Tensor& tokens, const PackedLayout& sets);

/// Returns the mean, the maximum and the standard deviation over the present members of each set,
/// concatenated. Members that tie for the maximum share its gradient.
///
/// tokens:  [P, D]
/// returns: [B, 3 D], in float32 or wider
at::Tensor pool_set_statistics(const at::Tensor& tokens, const PackedLayout& sets);

}  // namespace osgar::ops
