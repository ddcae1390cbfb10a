#include "run/calibration.h"

#include <ATen/ATen.h>

#include "base/output_guard.h"
#include "openset/folds.h"
#include "openset/threshold.h"
#include "osgar/base/error.h"
#include "run/evaluation.h"
#include "run/folds.h"
#include "torch_utils/tensor_conversion.h"

namespace osgar::run {
namespace {

using at::Tensor;

int64_t count_unique(const Tensor& values) { return std::get<0>(at::_unique(values)).numel(); }

/// Describes the calibration set. holdout_masks: [networks with a fold, B] bool
metrics::CalibrationInfo summarize_calibration(const Tensor& holdout_masks, const Subset& subset,
                                               double acceptance_rate) {
  if (holdout_masks.size(0) == 0) return {};
  const Tensor video_ids = merge_duplicate_videos(subset);
  const Tensor& labels = subset.clips.labels;
  const Tensor is_held_out = holdout_masks.any(0);
  const auto clip_count = is_held_out.sum().item<int64_t>();
  const auto is_video_disjoint = [&](const Tensor& mask) {
    const auto is_shared = at::isin(video_ids.masked_select(mask), video_ids.masked_select(~mask));
    return is_shared.numel() > 0 && !is_shared.any().item<bool>();
  };
  const int64_t min_clip_count = acceptance_rate == 1 ? 0 : std::lround(1 / (1 - acceptance_rate));
  const bool has_all_classes = count_unique(labels.index({is_held_out})) == count_unique(labels);
  return {.clip_count = clip_count,
          .video_count = count_unique(video_ids.masked_select(is_held_out)),
          .is_insufficient = clip_count < min_clip_count || !has_all_classes ||
                             !std::ranges::all_of(holdout_masks.unbind(), is_video_disjoint)};
}

/// Returns the predictions of the clips in `mask`. logits: [B, C], labels: [B], mask: [B] bool
std::vector<LabeledPrediction> select_predictions(const Tensor& logits, const Tensor& labels,
                                                  const Tensor& mask) {
  const Tensor log_probabilities = logits.index({mask}).log_softmax(1, at::kDouble);
  const Tensor selected_labels = labels.index({mask});
  const auto top_classes = torch_utils::to_vector<int>(log_probabilities.argmax(1));
  const auto losses =
      torch_utils::to_vector<double>(-log_probabilities.gather(1, selected_labels.unsqueeze(1)));
  std::vector<LabeledPrediction> predictions;
  for (size_t i = 0; const int label : torch_utils::to_vector<int>(selected_labels)) {
    predictions.push_back({label, top_classes[i], losses[i]});
    ++i;
  }
  return predictions;
}

}  // namespace

inference::EnsembleOutputs TrainingOutputs::get_member_outputs() const {
  return {networks.begin(), networks.begin() + static_cast<ptrdiff_t>(member_count)};
}

int64_t TrainingOutputs::get_first_fold_network() const {
  return member_count == 1 && !holdout_masks[0].any().item<bool>() ? 1 : 0;
}

Tensor TrainingOutputs::compute_held_out_logits() const {
  std::vector<Tensor> log_probabilities;
  for (const openset::InferenceResult& result : networks)
    log_probabilities.push_back(result.outputs.logits.log_softmax(1, at::kDouble));
  const Tensor masks = holdout_masks.unsqueeze(2);
  return at::stack(log_probabilities).masked_fill(~masks, -INFINITY).logsumexp(0) -
         masks.sum(0, /*keepdim=*/false, at::kDouble).log();
}

TrainingOutputs infer_training_subset(const inference::Model& model, const Subset& subset) {
  inference::Model all_networks = model;
  std::ranges::copy(model.calibration_networks, std::back_inserter(all_networks.members));
  std::vector<Tensor> holdout_masks;
  for (const inference::EnsembleMember& member : all_networks.members)
    holdout_masks.push_back(make_holdout_mask(member, subset));
  return {infer_subset(all_networks, subset), at::stack(holdout_masks), model.members.size()};
}

TrainingPredictions predict_training_clips(const TrainingOutputs& outputs, const Subset& subset) {
  const Tensor& labels = subset.clips.labels;
  TrainingPredictions predictions{.held_out =
                                      select_predictions(outputs.compute_held_out_logits(), labels,
                                                         outputs.get_held_out_mask())};
  for (int64_t i = 0; const openset::InferenceResult& result : outputs.get_member_outputs()) {
    predictions.fitted.push_back(
        select_predictions(result.outputs.logits, labels, ~outputs.holdout_masks[i++]));
  }
  return predictions;
}

Tensor calibrate_model(inference::Model& model, const TrainingOutputs& outputs,
                       const Subset& subset) {
  const Tensor video_indices = at::tensor(subset.video_indices);
  const Tensor is_held_out = outputs.get_held_out_mask();
  const bool has_held_out_clips = is_held_out.any().item<bool>();
  std::vector<Tensor> in_sample_scores;
  Tensor score_sums = at::zeros({subset.clips.size()}, at::kDouble);
  for (size_t i = 0; i < outputs.networks.size(); ++i) {
    const openset::InferenceResult& result = outputs.networks[i];
    const std::shared_ptr<openset::Score> score = model.spec.score_spec();
    if (i < outputs.member_count) model.members[i].score = score;
    if (!has_held_out_clips) {
      if (i < outputs.member_count)
        in_sample_scores.push_back(score->fit_and_score(result, video_indices));
      continue;
    }
    const Tensor holdout_mask = outputs.holdout_masks[static_cast<int64_t>(i)];
    const Tensor training_indices = openset::get_true_indices(~holdout_mask);
    score->fit(result.select(training_indices), video_indices.index_select(0, training_indices));
    if (const Tensor indices = openset::get_true_indices(holdout_mask); indices.numel() > 0)
      score_sums.index_add_(0, indices, score->compute_scores(result.select(indices)));
  }
  const int64_t first_fold_network = outputs.get_first_fold_network();
  model.calibration = summarize_calibration(outputs.holdout_masks.slice(0, first_fold_network),
                                            subset, model.spec.acceptance_rate);
  const Tensor scores = has_held_out_clips
                            ? (score_sums / outputs.holdout_masks.sum(0)).masked_select(is_held_out)
                            : at::stack(in_sample_scores).mean(0);
  model.threshold = openset::fit_threshold(to_finite_scores(scores), model.spec.acceptance_rate);
  return scores;
}

void save_calibration_networks(const inference::Model& model,
                               const std::filesystem::path& directory) {
  if (model.calibration_networks.empty()) return;
  inference::Model stored_model = model;
  stored_model.members = model.calibration_networks;
  // Each calibration refits the score, so no state is stored.
  for (inference::EnsembleMember& member : stored_model.members)
    member.score = model.spec.score_spec();
  inference::save_model(stored_model, directory / outputs::kCalibrationFile);
}

inference::Model load_run_model(const std::filesystem::path& path, at::Device device) {
  inference::Model model = inference::load_model(path, device);
  const std::filesystem::path calibration_path =
      (path.filename() == outputs::kModelFile ? path.parent_path() : path) /
      outputs::kCalibrationFile;
  if (std::error_code ignored_error; !std::filesystem::exists(calibration_path, ignored_error))
    return model;
  const inference::Model calibration_model = inference::load_model(calibration_path, device);
  if (calibration_model.class_names != model.class_names ||
      calibration_model.provenance.clip_hashes.hashes != model.provenance.clip_hashes.hashes) {
    throw_file_error(calibration_path, "has other classes or training clips than {}. Remove it.",
                     outputs::kModelFile);
  }
  model.calibration_networks = calibration_model.members;
  return model;
}

}  // namespace osgar::run
