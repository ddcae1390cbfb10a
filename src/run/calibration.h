#pragma once

#include "inference/ensemble.h"
#include "run/data.h"
#include "run/diagnostics.h"

namespace osgar::run {

/// The outputs on the training clips of a model's members, and then of its calibration networks.
struct TrainingOutputs {
  inference::EnsembleOutputs networks;
  at::Tensor holdout_masks;  // [networks, B] bool
  size_t member_count = 0;

  [[nodiscard]] inference::EnsembleOutputs get_member_outputs() const;
  /// Returns the index of the first network with a fold: 1 if the only member trains on all clips.
  [[nodiscard]] int64_t get_first_fold_network() const;
  /// Returns a [B] bool mask of the clips that some network holds out.
  [[nodiscard]] at::Tensor get_held_out_mask() const { return holdout_masks.any(0); }
  /// Returns [B, C] float64: the log of the mean class probabilities over the networks that hold a
  /// clip out, or NaN if none does.
  [[nodiscard]] at::Tensor compute_held_out_logits() const;
};

/// Runs every network of `model` on the training `subset`.
TrainingOutputs infer_training_subset(const inference::Model& model, const Subset& subset);

/// Returns each member's predictions for the clips that it trained on, and the held-out ones.
TrainingPredictions predict_training_clips(const TrainingOutputs& outputs, const Subset& subset);

/// Fits the OOD score of `model.spec` for each member, and then the rejection threshold, on the
/// training `subset` and its `outputs`. Returns the scores that determine the threshold, in clip
/// order: for each held-out clip, the mean over the networks that hold it out; if there is no such
/// clip, those of Score::fit_and_score.
at::Tensor calibrate_model(inference::Model& model, const TrainingOutputs& outputs,
                           const Subset& subset);

/// Writes the calibration networks of `model`, if it has any, into the run `directory`.
void save_calibration_networks(const inference::Model& model,
                               const std::filesystem::path& directory);

/// Loads the model file or run directory `path`. A run's calibration networks are included.
inference::Model load_run_model(const std::filesystem::path& path, at::Device device = at::kCPU);

}  // namespace osgar::run
