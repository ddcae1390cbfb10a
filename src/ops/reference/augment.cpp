#include "ops/reference/ops.h"

namespace osgar::ops::reference {
namespace {

/// Reshapes `values` [B] or [B, 2] to [B, 1, 1, 1, 1 or 2], to broadcast against keypoints.
Tensor broadcast_per_clip(const Tensor& values) {
  return values.view({values.size(0), 1, 1, 1, -1});
}

/// Maps draws in [0, 1) to [-limit, limit).
Tensor scale_to_jitter(const Tensor& draws, double limit) { return draws * (2 * limit) - limit; }

/// Maps each point p of a clip's images to p scale + offset, in fractions of the frame.
/// images: [B, T, H, W, 3]; scale, offset: [B, 2]
Tensor warp_images(const Tensor& images, const Tensor& scale, const Tensor& offset) {
  // grid_sampler takes the source of each point, on axes from -1 to 1.
  const Tensor inverse_affine =
      at::cat({at::diag_embed(1 / scale), ((1 - 2 * offset) / scale - 1).unsqueeze(2)}, 2);
  const Tensor planes = images.movedim(4, 2).to(at::kFloat).flatten(1, 2);
  const Tensor grid =
      at::affine_grid_generator(inverse_affine, planes.sizes(), /*align_corners=*/false);
  constexpr int64_t kBilinear = 0;
  constexpr int64_t kBorderPadding = 1;
  return at::grid_sampler(planes, grid, kBilinear, kBorderPadding, /*align_corners=*/false)
      .unflatten(1, {-1, 3})
      .movedim(2, 4);
}

/// Mirrors the clips where `is_selected` [B] is true, unless their class has no mirrored class.
void flip_clips(AugmentBatch& batch, const Tensor& is_selected, const MirrorMaps& mirror_maps) {
  const Tensor flipped_labels = mirror_maps.classes.index_select(0, batch.labels);
  const Tensor is_flipped = is_selected & (flipped_labels >= 0);
  const Tensor mirrored_keypoints = batch.keypoints.index_select(3, mirror_maps.joints);
  mirrored_keypoints.narrow(-1, 0, 1).neg_().add_(
      broadcast_per_clip(batch.frame_size).narrow(-1, 0, 1));  // width - x
  batch.keypoints = at::where(broadcast_per_clip(is_flipped), mirrored_keypoints, batch.keypoints);
  if (batch.images.defined())
    batch.images = at::where(broadcast_per_clip(is_flipped), batch.images.flip(3), batch.images);
  batch.labels = at::where(is_flipped, flipped_labels, batch.labels);
}

/// Scales by 1 + `scale_delta` about the center and adds `shift` x frame_size; both [B, 1 or 2].
void scale_and_shift(AugmentBatch& batch, const Tensor& scale_delta, const Tensor& shift) {
  const Tensor offset = (shift - scale_delta / 2) * batch.frame_size;
  batch.keypoints =
      at::addcmul(broadcast_per_clip(offset), batch.keypoints, broadcast_per_clip(1 + scale_delta));
  if (batch.images.defined())
    batch.images =
        warp_images(batch.images, (1 + scale_delta).expand({-1, 2}), offset / batch.frame_size);
}

/// Resamples each clip without `trim_fractions` [2, B, 1, 1] of its duration at the start and end.
void trim_clips(AugmentBatch& batch, const Tensor& trim_fractions) {
  const auto tensor_options = batch.keypoints.options();
  const int64_t clip_count = batch.keypoints.size(0);
  const int64_t frame_count = batch.keypoints.size(2);
  const Tensor time =  // [B, 1, T], in frames
      at::lerp(trim_fractions[0], 1 - trim_fractions[1],
               at::linspace(0, 1, frame_count, tensor_options)) *
      (frame_count - 1);
  const Tensor poses = batch.keypoints.flatten(3).flatten(0, 2);  // [B N T, 2 J]
  const Tensor pose_offsets =
      at::arange(0, poses.size(0), frame_count, tensor_options.dtype(at::kLong))
          .view({clip_count, -1, 1});
  const auto select_frames = [&](const Tensor& frame_indices) {
    return poses.index_select(0, (pose_offsets + frame_indices.to(at::kLong)).flatten())
        .view_as(batch.keypoints);
  };
  const Tensor interpolated =
      at::lerp(select_frames(time), select_frames(time.ceil().clamp_max(frame_count - 1)),
               time.frac().view({clip_count, 1, frame_count, 1, 1}));
  // Next to a missing frame, a joint keeps its original position, so no person becomes absent.
  batch.keypoints = at::where(interpolated.isnan(), batch.keypoints, interpolated);
}

/// Removes each person whose entry of `draws` [B, N] is below `probability`, except the maximum.
void drop_people(AugmentBatch& batch, const Tensor& draws, double probability) {
  const Tensor masked_draws = draws.masked_fill(~find_present_people(batch.keypoints), -1);
  const Tensor is_dropped =
      (masked_draws < probability) & (masked_draws < masked_draws.amax(1, true));
  batch.keypoints = batch.keypoints.masked_fill(is_dropped.view({draws.size(0), -1, 1, 1, 1}), NAN);
  batch.actions = batch.actions.masked_fill(is_dropped, -1);
}

void sort_people(AugmentBatch& batch) {
  const Tensor mean_x =
      batch.keypoints.select(-1, 0).flatten(2).nanmean(2);  // NaN, if absent, sorts last
  const Tensor sort_indices = mean_x.argsort(/*stable=*/true, /*dim=*/1);
  const Tensor slot_offsets =
      at::arange(mean_x.size(0), sort_indices.options()).unsqueeze(1) * mean_x.size(1);
  batch.keypoints = batch.keypoints.flatten(0, 1)
                        .index_select(0, (sort_indices + slot_offsets).flatten())
                        .view_as(batch.keypoints);
  batch.actions = batch.actions.gather(1, sort_indices);
}

}  // namespace

AugmentBatch augment(const AugmentBatch& source, const Tensor& indices,
                     const AugmentOptions& options, const MirrorMaps& mirror_maps,
                     const Tensor& draws) {
  AugmentBatch batch = source;
  for (Tensor* field :
       {&batch.keypoints, &batch.frame_size, &batch.labels, &batch.actions, &batch.images}) {
    if (field->defined()) *field = field->index_select(0, indices);
  }
  const int64_t clip_count = indices.numel();
  const AugmentOffsets offsets(options, clip_count, batch.keypoints.size(1));
  const auto get_draws = [&](int64_t offset, at::IntArrayRef shape) {
    return draws.narrow(0, offset, c10::multiply_integers(shape)).view(shape);
  };
  if (options.flip > 0)
    flip_clips(batch, get_draws(offsets.flip, {clip_count}) < options.flip, mirror_maps);
  if (options.moves_keypoints()) {
    Tensor scale_delta = scale_to_jitter(get_draws(offsets.scale, {clip_count, 1}), options.scale);
    if (options.stretch > 0)
      scale_delta =
          (1 + scale_delta) *
              (1 + scale_to_jitter(get_draws(offsets.stretch, {clip_count, 2}), options.stretch)) -
          1;
    scale_and_shift(batch, scale_delta,
                    scale_to_jitter(get_draws(offsets.shift, {clip_count, 2}), options.shift));
  }
  if (options.trim > 0)
    trim_clips(batch, get_draws(offsets.trim, {2, clip_count, 1, 1}) * options.trim);
  if (options.drop_person > 0)
    drop_people(batch, get_draws(offsets.drop_person, batch.actions.sizes()), options.drop_person);
  if (options.reorders_people()) sort_people(batch);
  return batch;
}

}  // namespace osgar::ops::reference
