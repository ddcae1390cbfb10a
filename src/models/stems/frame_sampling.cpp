#include "models/stems/frame_sampling.h"

#include <ATen/ATen.h>

#include "torch_utils/random.h"

namespace osgar::models {

using at::Tensor;

Tensor expand_over_people(const Tensor& frame_indices, int64_t max_person_count) {
  return frame_indices.unsqueeze(1).expand({-1, max_person_count, -1});
}

Tensor gather_frames(const Tensor& x, const Tensor& frame_indices) {
  const Tensor row_indices = at::arange(x.size(0), frame_indices.options()).unsqueeze(1);
  const Tensor flat_indices = (row_indices * x.size(1) + frame_indices).flatten();
  return x.flatten(0, 1).index_select(0, flat_indices).unflatten(0, frame_indices.sizes());
}

Tensor gather_person_frames(const Tensor& x, const Tensor& frame_indices) {
  return gather_frames(x.flatten(0, 1), expand_over_people(frame_indices, x.size(1)).flatten(0, 1))
      .unflatten(0, {x.size(0), x.size(1)});
}

Tensor sample_frames(const batching::Batch& batch, int64_t segment_count, bool is_training,
                     int64_t view_count) {
  return sample_frames(batch.clips, segment_count, is_training, view_count,
                       torch_utils::get_generator(batch.joints.device()));
}

Tensor sample_frames(const batching::ClipTensors& clips, int64_t segment_count, bool is_training,
                     int64_t view_count, const std::optional<at::Generator>& generator) {
  const int64_t frame_count = clips.keypoints.size(2);
  segment_count = std::min(segment_count, frame_count);
  // On a time axis upsampled by `segment_count`, each segment has exactly `frame_count` steps.
  const auto index_options = clips.labels.options();
  const Tensor segment_starts = at::arange(segment_count, index_options).unsqueeze(1) * frame_count;
  const bool is_random = is_training && segment_count < frame_count;
  const Tensor offsets = is_random ? at::randint(frame_count, {clips.size(), segment_count, 1},
                                                 generator, index_options)
                                   : (at::arange(1, 2 * view_count, 2, index_options) * frame_count)
                                         .floor_divide(2 * view_count)
                                         .expand({clips.size(), 1, -1});
  return (segment_starts + offsets).floor_divide(segment_count).flatten(1);
}

}  // namespace osgar::models
