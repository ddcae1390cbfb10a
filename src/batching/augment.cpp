#include "batching/augment.h"

#include <ATen/ATen.h>

namespace osgar::batching {

AugmentConfig read_augment_config(ConfigSection section) {
  AugmentConfig config;
  section.read("flip", config.flip, make_closed_range(0, 1));
  section.read("shift", config.shift, make_closed_range(0, 1));
  section.read("scale", config.scale, kHalfOpenUnitRange);
  section.read("stretch", config.stretch, kHalfOpenUnitRange);
  section.read("trim", config.trim, make_closed_range(0, 0.4));
  section.read("drop_person", config.drop_person, kHalfOpenUnitRange);
  return config;
}

Augmenter::Augmenter(const AugmentConfig& config, const data::Layout& layout,
                     std::span<const std::string> class_names, at::Device device)
    : config_(config), mirror_maps_{.joints = at::tensor(layout.get_mirror_indices()).to(device)} {
  std::vector<int64_t> mirrored_labels(class_names.size());
  for (int c = 0; c < std::ssize(class_names); ++c) {
    mirrored_labels[c] = data::find_mirror_index(class_names, c).value_or(-1);
  }
  mirror_maps_.classes = at::tensor(mirrored_labels).to(device);
}

ClipTensors Augmenter::operator()(const ClipTensors& clips, const at::Tensor& clip_indices) const {
  const ops::AugmentBatch batch = ops::augment(
      {clips.keypoints, clips.frame_size, clips.labels, clips.actions, clips.images},
      clip_indices.defined() ? clip_indices : at::arange(clips.size(), clips.labels.options()),
      config_, mirror_maps_);
  ClipTensors augmented_clips{batch.keypoints, batch.frame_size, batch.labels, batch.actions};
  augmented_clips.images = batch.images;
  return augmented_clips;
}

}  // namespace osgar::batching
