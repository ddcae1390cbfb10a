#include "osgar/batching/clip_tensors.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cstring>

#include "base/hash.h"
#include "base/parallel.h"
#include "data/person_selection.h"
#include "ops/keypoint_features.h"

namespace osgar::batching {
namespace {

using at::Tensor;

template <typename Transform>
ClipTensors transform_tensors(ClipTensors clips, const Transform& transform) {
  for (Tensor* field : {&clips.keypoints, &clips.frame_size, &clips.labels, &clips.actions,
                        &clips.video_clip_index, &clips.images}) {
    if (field->defined()) *field = transform(*field);
  }
  return clips;
}

}  // namespace

ClipTensors ClipTensors::to(at::Device device) const {
  return transform_tensors(*this, [&](const Tensor& field) { return field.to(device); });
}

ClipTensors ClipTensors::select(const Tensor& clip_indices) const {
  return transform_tensors(
      *this, [&](const Tensor& field) { return field.index_select(0, clip_indices); });
}

ClipTensors ClipTensors::slice(int64_t first_clip, int64_t clip_count) const {
  return transform_tensors(*this, [&](const Tensor& field) {
    return field.slice(0, first_clip, first_clip + clip_count);
  });
}

Tensor ClipTensors::compute_presence_mask() const { return ops::find_present_people(keypoints); }

const data::VideoClipRef& ClipTensors::get_video_ref(int64_t clip_index) const {
  return videos->video_refs[video_clip_index[clip_index].item<int64_t>()];
}

int64_t ClipTensors::get_pixels_per_clip() const {
  return videos ? keypoints.size(2) * videos->image_size.width * videos->image_size.height : 0;
}

ClipTensors make_clip_tensors(const data::Dataset& dataset, std::span<const size_t> clip_indices,
                              std::span<const int> class_labels, int64_t max_person_count,
                              std::shared_ptr<const data::FrameSource> frame_source,
                              data::ImageSize image_size) {
  const int64_t clip_count = std::ssize(clip_indices);
  const int64_t track_size = dataset.frame_count * dataset.layout.size() * 2;
  ClipTensors clips{
      at::empty({clip_count, max_person_count, dataset.frame_count, dataset.layout.size(), 2}),
      at::empty({clip_count, 2}), at::empty({clip_count}, at::kLong),
      at::full({clip_count, max_person_count}, -1, at::kLong)};
  auto frame_size = clips.frame_size.accessor<float, 2>();
  auto labels = clips.labels.accessor<int64_t, 1>();
  auto actions = clips.actions.accessor<int64_t, 2>();
  parallel_for_each(clip_indices.size(), [&](int64_t b) {
    const data::Clip& clip = dataset.clips[clip_indices[b]];
    frame_size[b][0] = clip.width;
    frame_size[b][1] = clip.height;
    labels[b] = class_labels[clip.label];
    float* keypoints = clips.keypoints.data_ptr<float>() + b * max_person_count * track_size;
    std::fill_n(keypoints, max_person_count * track_size, data::kMissing);
    for (int64_t n = 0; const size_t person_index : data::select_people(clip, max_person_count)) {
      const data::Track& person = clip.people[person_index];
      const auto bytes = std::as_bytes(std::span(person.keypoints));
      std::memcpy(keypoints + n * track_size, bytes.data(), bytes.size());
      actions[b][n++] = person.action;
    }
  });
  if (image_size.width == 0) return clips;
  VideoClipIndex videos{std::move(frame_source), image_size};
  for (const size_t i : clip_indices) videos.video_refs.push_back(dataset.clips[i].video_ref);
  clips.videos = std::make_shared<VideoClipIndex>(std::move(videos));
  clips.video_clip_index = at::arange(clip_count);
  return clips;
}

std::vector<int64_t> compute_fingerprints(const ClipTensors& clips) {
  const Tensor person_counts = clips.compute_presence_mask().sum(1);  // excludes padding
  const int64_t track_size = clips.keypoints.stride(1);
  std::vector<int64_t> fingerprints(clips.size());
  parallel_for_each(fingerprints.size(), [&](size_t b) {
    const std::span keypoint_values(
        clips.keypoints.const_data_ptr<float>() + b * clips.keypoints.stride(0),
        person_counts.const_data_ptr<int64_t>()[b] * track_size);
    const std::span frame_size(clips.frame_size.const_data_ptr<float>() + 2 * b, 2);
    const uint64_t seed = clips.videos ? clips.get_video_ref(static_cast<int64_t>(b)).hash : 0;
    fingerprints[b] = static_cast<int64_t>(hash_combine(
        hash_combine(seed, std::as_bytes(frame_size)), std::as_bytes(keypoint_values)));
  });
  return fingerprints;
}

int64_t compute_clip_id_hash(const data::Dataset& dataset, const data::Clip& clip) {
  // An RGB clip is identified by its video alone, regardless of its boxes and ID.
  if (clip.video_ref.hash != 0) return static_cast<int64_t>(clip.video_ref.hash);
  uint64_t pose_hash_sum = 0;  // a sum is invariant to person order
  for (const data::Track& person : clip.people) {
    const data::TrackView track(person.keypoints, dataset.layout.size());
    const auto pose = track[dataset.anchor_frame];
    if (!data::are_all_missing(pose)) pose_hash_sum += hash_combine(0, std::as_bytes(pose));
  }
  return static_cast<int64_t>(hash_combine(pose_hash_sum, clip.id));
}

}  // namespace osgar::batching
