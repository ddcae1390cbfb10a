#include "ops/augment.h"

#include "ops/backends.h"
#include "ops/validation.h"
#include "torch_utils/random.h"

namespace osgar::ops {

AugmentOffsets::AugmentOffsets(const AugmentOptions& options, int64_t clip_count,
                               int64_t person_count) {
  const auto reserve_draws = [&](bool is_enabled, int64_t draws_per_clip) {
    return is_enabled ? std::exchange(draw_count, draw_count + clip_count * draws_per_clip) : -1;
  };
  flip = reserve_draws(options.flip > 0, 1);
  scale = reserve_draws(options.moves_keypoints(), 1);
  stretch = reserve_draws(options.stretch > 0, 2);
  shift = reserve_draws(options.moves_keypoints(), 2);
  trim = reserve_draws(options.trim > 0, 2);
  drop_person = reserve_draws(options.drop_person > 0, person_count);
}

AugmentBatch augment(const AugmentBatch& source, const Tensor& indices,
                     const AugmentOptions& options, const MirrorMaps& mirror_maps,
                     const Tensor& draws) {
  const Tensor& keypoints = source.keypoints;
  check_keypoints("augment", keypoints, source.frame_size);
  const AugmentOffsets offsets(options, indices.numel(), keypoints.size(1));
  TORCH_CHECK(!draws.defined() || draws.numel() == offsets.draw_count, "augment: draws has ",
              draws.numel(), " elements, expected ", offsets.draw_count);
  TORCH_CHECK(mirror_maps.joints.numel() == keypoints.size(3), "augment: mirror_maps.joints has ",
              mirror_maps.joints.numel(), " elements, expected ", keypoints.size(3));
  const Backend backend = select_backend(keypoints);
  if (backend == Backend::kCuda && cuda::supports_augment(source, indices)) {
    return cuda::augment(source, indices, options, mirror_maps, draws);
  }
  // Without a transform, the reference implementation only gathers the clips.
  const bool uses_cpu_kernel =
      backend == Backend::kCpu && !source.images.defined() && offsets.draw_count > 0;
  return (uses_cpu_kernel ? cpu::augment : reference::augment)(
      source, indices, options, mirror_maps,
      draws.defined()
          ? draws
          : at::rand({offsets.draw_count}, torch_utils::get_generator(keypoints.device()),
                     keypoints.options()));
}

}  // namespace osgar::ops
