#pragma once

#include "ops/augment.h"
#include "osgar/batching/clip_tensors.h"
#include "osgar/config/section.h"

namespace osgar::batching {

using AugmentConfig = ops::AugmentOptions;

AugmentConfig read_augment_config(ConfigSection section);

/// Applies random augmentations to training batches, on their device and with static shapes.
class Augmenter {
 public:
  /// A flip swaps left and right in the joints and in the label. A clip whose mirrored class is not
  /// in `class_names` is never flipped, since the result could belong to an unknown class.
  Augmenter(const AugmentConfig& config, const data::Layout& layout,
            std::span<const std::string> class_names, at::Device device);

  /// Augments the clips at `clip_indices` ([B] int64; undefined: all), and re-sorts their people.
  ClipTensors operator()(const ClipTensors& clips, const at::Tensor& clip_indices = {}) const;

 private:
  AugmentConfig config_;
  ops::MirrorMaps mirror_maps_;
};

}  // namespace osgar::batching
