#include "openset/scores/fitted_score.h"

#include <fmt/ranges.h>

#include "openset/folds.h"
#include "osgar/base/error.h"
#include "osgar/models/layers/basic.h"

namespace osgar::openset {
namespace {

using at::Tensor;

constexpr int64_t kFoldCount = 10;
constexpr int64_t kBlockSize = 256;  // clips per call of compute_distances, to bound the memory

[[noreturn]] void throw_corrupt_state(const std::string& reason) {
  throw_user_error(ErrorCode::kCorruptScoreState,
                   "{}. The model file was edited or is corrupt. Restore it.", reason);
}

}  // namespace

Tensor FittedScore::fit_and_score(const InferenceResult& result, const Tensor& video_ids) {
  const Tensor features = extract_features(result);
  const Tensor labels = result.get_labels();
  const Tensor fold_indices = assign_stratified_group_folds(video_ids, labels, kFoldCount);
  Tensor scores = at::empty({features.size(0)}, at::kDouble);
  for (int64_t i = 0; i < kFoldCount; ++i) {
    const Tensor holdout_rows = get_true_indices(fold_indices == i);
    if (holdout_rows.numel() == 0) continue;
    const Tensor training_rows =
        holdout_rows.numel() < labels.numel() ? get_true_indices(fold_indices != i) : holdout_rows;
    const StateDict fold_state =
        fit_state(features.index_select(0, training_rows), labels.index_select(0, training_rows));
    scores.index_copy_(0, holdout_rows,
                       compute_block_scores(fold_state, features.index_select(0, holdout_rows)));
  }
  state = fit_state(features, labels);
  return scores;
}

void FittedScore::fit(const InferenceResult& result, const Tensor& /*video_ids*/) {
  state = fit_state(extract_features(result), result.get_labels());
}

Tensor FittedScore::compute_scores(const InferenceResult& result) const {
  const Tensor features = extract_features(result);
  Tensor scores = compute_block_scores(state, features);
  if (!scores.isfinite().all().item<bool>() && features.isfinite().all().item<bool>())
    throw_corrupt_state("the fitted score is not finite, although its input features are");
  return scores;
}

Tensor FittedScore::compute_block_scores(const StateDict& fitted_state,
                                         const Tensor& features) const {
  std::vector<Tensor> blocks = features.split(kBlockSize);
  for (Tensor& block : blocks) block = compute_distances(fitted_state, block);
  return at::cat(blocks);
}

Tensor concatenate_normalized_features(const NetworkOutputs& outputs,
                                       std::span<const size_t> scale_indices) {
  std::vector<Tensor> scale_features;
  for (const size_t scale_index : scale_indices)
    scale_features.push_back(models::normalize_l2(outputs.features[scale_index].to(at::kDouble)));
  return at::cat(scale_features, 1);
}

Tensor compute_pairwise_distances(const Tensor& features, const Tensor& centers) {
  constexpr int64_t kDisableMatmul = 2;  // the matmul form has cancellation error
  return at::cdist(features, centers, 2, kDisableMatmul);
}

Tensor get_state_tensor(const StateDict& state, const std::string& name, at::IntArrayRef sizes,
                        at::ScalarType dtype) {
  if (!state.contains(name)) throw_corrupt_state("tensor \"score." + name + "\" is missing");
  const Tensor& tensor = state.at(name);
  const auto matches_size = [](int64_t size, int64_t expected_size) {
    return expected_size == kAnySize ? size > 0 : size == expected_size;
  };
  if (tensor.scalar_type() != dtype || !std::ranges::equal(tensor.sizes(), sizes, matches_size))
    throw_corrupt_state(fmt::format("tensor \"score.{}\" is {} {}; expected {} {} (-1: any size)",
                                    name, c10::toString(tensor.scalar_type()), tensor.sizes().vec(),
                                    c10::toString(dtype), sizes.vec()));
  return tensor;
}

}  // namespace osgar::openset
