#pragma once

#include "osgar/openset/score.h"

namespace osgar::openset {

/// A score that models the distribution of the training features and measures the distance to it.
///
/// In-sample distances are far smaller than those of new clips, especially with fewer clips than
/// dimensions. So fit_and_score() cross-validates, with folds grouped by video.
class FittedScore : public Score {
 public:
  at::Tensor fit_and_score(const InferenceResult& result, const at::Tensor& video_ids) override;
  void fit(const InferenceResult& result, const at::Tensor& video_ids) override;
  [[nodiscard]] at::Tensor compute_scores(const InferenceResult& result) const override;

 protected:
  /// Returns the feature vector of each clip, [B, W] float64.
  [[nodiscard]] virtual at::Tensor extract_features(const InferenceResult& result) const = 0;
  /// Returns the fitted state. features: [B, W], B >= 1; labels: [B]; a class may have no clips
  [[nodiscard]] virtual StateDict fit_state(const at::Tensor& features,
                                            const at::Tensor& labels) const = 0;
  /// Returns the distance of each row of `features`, [B] float64. B <= kBlockSize.
  [[nodiscard]] virtual at::Tensor compute_distances(const StateDict& fitted_state,
                                                     const at::Tensor& features) const = 0;

 private:
  [[nodiscard]] at::Tensor compute_block_scores(const StateDict& fitted_state,
                                                const at::Tensor& features) const;
};

/// Returns the L2-normalized features at `scale_indices`, concatenated to [B, scales D] float64.
at::Tensor concatenate_normalized_features(const NetworkOutputs& outputs,
                                           std::span<const size_t> scale_indices);

/// Returns the Euclidean distances, [B, K], without a [B, K, W] temporary.
/// features: [B, W]; centers: [K, W]
at::Tensor compute_pairwise_distances(const at::Tensor& features, const at::Tensor& centers);

constexpr int64_t kAnySize = -1;  // matches any positive size

/// Returns state[name]. As `state` may come from a file, throws UserError unless the tensor exists
/// and matches `sizes` and `dtype`.
at::Tensor get_state_tensor(const StateDict& state, const std::string& name, at::IntArrayRef sizes,
                            at::ScalarType dtype = at::kDouble);

}  // namespace osgar::openset
