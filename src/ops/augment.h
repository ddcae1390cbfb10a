#pragma once

#include <ATen/core/Tensor.h>

namespace osgar::ops {

struct AugmentOptions {
  double flip = 0;         // the probability that a clip is mirrored
  double shift = 0;        // a clip is shifted by up to this fraction of the frame, per axis
  double scale = 0;        // a clip is scaled by up to this fraction, about the frame center
  double stretch = 0;      // each axis is additionally scaled by up to this fraction
  double trim = 0;         // up to this fraction of a clip's duration is cropped from each end
  double drop_person = 0;  // the probability that a person is removed; at least one remains

  [[nodiscard]] bool moves_keypoints() const { return shift > 0 || scale > 0 || stretch > 0; }
  [[nodiscard]] bool reorders_people() const { return flip > 0 || trim > 0 || drop_person > 0; }
};

/// The offset of each transform's uniform random numbers in a flat tensor; -1 if it is disabled.
struct AugmentOffsets {
  AugmentOffsets(const AugmentOptions& options, int64_t clip_count, int64_t person_count);

  int64_t draw_count = 0;
  int64_t flip;         // [B]
  int64_t scale;        // [B]
  int64_t stretch;      // [B, 2]
  int64_t shift;        // [B, 2]
  int64_t trim;         // [2, B]
  int64_t drop_person;  // [B, N]
};

struct AugmentBatch {
  at::Tensor keypoints;    // [B, N, T, J, 2], NaN where not visible
  at::Tensor frame_size;   // [B, 2]: width, height
  at::Tensor labels;       // [B] int64
  at::Tensor actions;      // [B, N] int64
  at::Tensor images = {};  // [B, T, H, W, 3], or undefined
};

/// The index permutations of a horizontal flip.
struct MirrorMaps {
  at::Tensor joints;   // [J] int64
  at::Tensor classes;  // [C] int64; -1 for a class that must not be flipped
};

/// Returns the clips of `source` at `indices`, randomly transformed, with people sorted by mean x.
///
/// indices: [B] int64
/// draws:   [AugmentOffsets::draw_count] in [0, 1); sampled if undefined
AugmentBatch augment(const AugmentBatch& source, const at::Tensor& indices,
                     const AugmentOptions& options, const MirrorMaps& mirror_maps,
                     const at::Tensor& draws = {});

}  // namespace osgar::ops
