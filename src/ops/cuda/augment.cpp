#include "ops/cuda/ops.h"
#include "ops/cuda/step_context.h"

namespace osgar::ops::cuda {

bool supports_augment(const AugmentBatch& source, const Tensor& indices) {
  const Tensor& keypoints = source.keypoints;
  return !source.images.defined() && keypoints.scalar_type() == at::kFloat &&
         keypoints.numel() > 0 &&
         is_indexable(keypoints.numel() / keypoints.size(0) * indices.numel());
}

AugmentBatch augment(const AugmentBatch& source, const Tensor& indices,
                     const AugmentOptions& options, const MirrorMaps& mirror_maps,
                     const Tensor& draws) {
  const auto allocate_like = [&](const Tensor& field) {
    at::DimVector shape(field.sizes());
    shape[0] = indices.numel();
    return field.new_empty(shape);
  };
  AugmentBatch batch{allocate_like(source.keypoints), allocate_like(source.frame_size),
                     allocate_like(source.labels), allocate_like(source.actions)};
  const at::IntArrayRef sizes = batch.keypoints.sizes();
  const AugmentOffsets offsets(options, sizes[0], sizes[1]);
  const RandomState random_state = offsets.draw_count > 0 && !draws.defined()
                                       ? StepContext::create_random_state(indices.device())
                                       : RandomState{};
  launch<kernels::Augment>(
      batch.keypoints, make_aligned(source.keypoints), make_aligned(source.frame_size),
      source.labels.contiguous(), source.actions.contiguous(), indices.contiguous(),
      mirror_maps.joints.contiguous(), mirror_maps.classes.contiguous(),
      make_arguments<kernels::ClipShape>(sizes[0], sizes[1], sizes[2], sizes[3]),
      make_arguments<kernels::AugmentLimits>(options.flip, options.scale, options.stretch,
                                             options.shift, options.trim, options.drop_person),
      make_arguments<kernels::AugmentDrawOffsets>(offsets.flip, offsets.scale, offsets.stretch,
                                                  offsets.shift, offsets.trim, offsets.drop_person),
      options.reorders_people(), make_aligned(draws), random_state.get_stream(), batch.keypoints,
      batch.frame_size, batch.labels, batch.actions);
  return batch;
}

}  // namespace osgar::ops::cuda
