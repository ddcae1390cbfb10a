#include "openset/folds.h"

#include <ATen/ATen.h>

#include <span>

namespace osgar::openset {
namespace {

using at::Tensor;

/// Assigns each video, largest first, to the fold with the smallest fraction of its classes so far.
/// class_fractions: [V, C], the fraction of each class that is in each video. Returns [V] int64.
Tensor assign_videos_to_folds(const Tensor& class_fractions, int64_t fold_count) {
  constexpr double kSizeWeight = 1e-3;  // breaks ties in favor of the smallest fold
  const Tensor order = class_fractions.sum(1).argsort(/*stable=*/true, 0, /*descending=*/true);
  Tensor fold_indices = at::empty_like(order);
  const Tensor fold_fractions = at::zeros({fold_count, class_fractions.size(1)}, at::kDouble);
  for (const int64_t video_index : std::span(order.const_data_ptr<int64_t>(), order.numel())) {
    const Tensor video_fractions = class_fractions[video_index];
    const auto fold_id = fold_fractions.mv(video_fractions + kSizeWeight).argmin().item<int64_t>();
    fold_fractions[fold_id] += video_fractions;
    fold_indices.data_ptr<int64_t>()[video_index] = fold_id;
  }
  return fold_indices;
}

}  // namespace

Tensor assign_stratified_group_folds(const Tensor& video_ids, const Tensor& labels,
                                     int64_t fold_count) {
  const auto [unique_ids, video_indices] =
      at::_unique(video_ids, /*sorted=*/true, /*return_inverse=*/true);
  const Tensor one_hot = at::one_hot(labels).to(at::kDouble);  // [B, C]
  const Tensor class_fractions = at::zeros({unique_ids.numel(), one_hot.size(1)}, at::kDouble);
  class_fractions.index_add_(0, video_indices, one_hot / one_hot.sum(0).clamp_min(1));
  Tensor fold_indices =
      assign_videos_to_folds(class_fractions, fold_count).index_select(0, video_indices);
  for (int64_t label = 0; label < one_hot.size(1); ++label) {
    const Tensor clip_indices = get_true_indices(labels == label);
    const Tensor class_folds = fold_indices.index_select(0, clip_indices);
    const int64_t clip_count = clip_indices.numel();
    if (clip_count == 0 || (class_folds != class_folds[0]).any().item<bool>()) continue;
    // The offset `label` keeps single-clip classes from all being assigned to fold 0.
    const Tensor segment_indices = (at::arange(clip_count) * fold_count).floor_divide(clip_count);
    fold_indices.index_copy_(0, clip_indices, (segment_indices + label) % fold_count);
  }
  return fold_indices;
}

Tensor get_true_indices(const Tensor& mask) { return mask.nonzero().squeeze(1); }

}  // namespace osgar::openset
