#pragma once

#include "run/data.h"

// Cross-validation: each member of an ensemble, and each calibration network, holds out one fold of
// the training videos. Its outputs on that fold are distributed like those of new clips.

namespace osgar::run {

/// Adds the clips of `subset` to `model.provenance`, and holds each clip that is new to the model
/// out from the networks of its fold, by stratified group k-fold over videos. An ensemble has a
/// fold per member, and a single network a fold per calibration network.
void assign_holdout_folds(inference::Model& model, const Subset& subset);

/// Returns a [B] bool mask of the clips that `member` holds out. If that would be every clip,
/// the mask is all false.
at::Tensor make_holdout_mask(const inference::EnsembleMember& member, const Subset& subset);

/// Returns the [K] int64 indices of the clips that `member` trains on.
at::Tensor get_training_indices(const inference::EnsembleMember& member, const Subset& subset);

/// Returns the [B] int64 video indices, after merging videos that share an identical clip.
at::Tensor merge_duplicate_videos(const Subset& subset);

}  // namespace osgar::run
