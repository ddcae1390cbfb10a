#pragma once

#include "osgar/ops/packed_layout.h"

namespace osgar::ops {

constexpr int kKmeansIterationCount = 10;
// Points are scaled to a largest coordinate of 1. Squared distances within the tolerance then count
// as equal and the lowest index is selected, so that rounding errors cannot break a tie.
constexpr float kKmeansTolerance = 1e-5F;
constexpr float kKmeansMinScale = 1e-12F;

/// Clusters the points of each clip by k-means: farthest-point seeds, then Lloyd's iterations. It
/// is deterministic and has no gradient. A cluster may stay empty.
///
/// points:  [B, N, K], zeros where absent
/// present: [B, N] bool, true for a valid point; each clip needs at least one
/// returns: [B, N] int64: a cluster in 0..cluster_count-1, or -1 where absent
at::Tensor kmeans(const at::Tensor& points, const at::Tensor& present, int64_t cluster_count);

/// Runs kmeans() on the rows of each set's Gram matrix, whose diagonal is zeroed (eq. 4).
///
/// tokens:  [P, T, D]
/// returns: [B, N] int64, as kmeans()
at::Tensor cluster_by_similarity(const at::Tensor& tokens, const PackedLayout& sets,
                                 int64_t cluster_count);

}  // namespace osgar::ops
