#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::openset {

/// Assigns each clip to one of `fold_count` folds, grouped by `video_ids`, stratified by `labels`.
/// A class that would fall in a single fold is split into consecutive segments instead, or else its
/// clips would be scored as unknown. A fold may be empty. Tensors are [B] int64.
at::Tensor assign_stratified_group_folds(const at::Tensor& video_ids, const at::Tensor& labels,
                                         int64_t fold_count);

/// Returns the int64 indices at which `mask`, [B] bool, is true.
at::Tensor get_true_indices(const at::Tensor& mask);

}  // namespace osgar::openset
