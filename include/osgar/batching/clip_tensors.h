#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "osgar/data/dataset.h"

namespace osgar::batching {

struct VideoClipIndex {
  std::shared_ptr<const data::FrameSource> frame_source;
  data::ImageSize image_size;
  std::vector<data::VideoClipRef> video_refs = {};
};

/// A subset or a batch of clips. People are sorted by mean x, then mean y, then the full track,
/// with absent slots last, so the order in the source file has no effect.
struct ClipTensors {
  at::Tensor keypoints;                               // [B, N, T, J, 2], NaN where missing
  at::Tensor frame_size;                              // [B, 2]: width, height
  at::Tensor labels;                                  // [B] int64: the known class, or -1
  at::Tensor actions;                                 // [B, N] int64: each person's action, or -1
  std::shared_ptr<const VideoClipIndex> videos = {};  // null unless the model uses RGB
  at::Tensor video_clip_index = {};                   // [B] int64: indexes videos->video_refs
  at::Tensor images = {};  // [B, T, H, W, 3] uint8 RGB; a BatchLoader reads them per batch

  [[nodiscard]] int64_t size() const { return keypoints.size(0); }
  [[nodiscard]] ClipTensors to(at::Device device) const;
  /// Returns a copy of the clips at `clip_indices`: [B] int64, on the same device.
  [[nodiscard]] ClipTensors select(const at::Tensor& clip_indices) const;
  /// Returns a view of at most `clip_count` clips, starting at `first_clip`.
  [[nodiscard]] ClipTensors slice(int64_t first_clip, int64_t clip_count) const;
  /// Returns [B, N] bool, true for a person who is visible in any frame.
  [[nodiscard]] at::Tensor compute_presence_mask() const;

  [[nodiscard]] bool has_videos() const { return videos != nullptr; }
  /// Returns the video of a clip. Requires has_videos().
  [[nodiscard]] const data::VideoClipRef& get_video_ref(int64_t clip_index) const;
  /// Returns T x H x W, or 0 if the clips have no videos.
  [[nodiscard]] int64_t get_pixels_per_clip() const;
};

/// Returns the clips of `dataset` at `clip_indices`, with each label mapped through `class_labels`.
/// Beyond `max_person_count`, a clip keeps the people with the most visible joints, then the
/// largest. If `image_size` is nonzero, the clips also refer to their videos in `frame_source`.
ClipTensors make_clip_tensors(const data::Dataset& dataset, std::span<const size_t> clip_indices,
                              std::span<const int> class_labels, int64_t max_person_count,
                              std::shared_ptr<const data::FrameSource> frame_source = {},
                              data::ImageSize image_size = {});

/// Returns a hash of each clip's model input: its keypoints, frame size and video, if any.
std::vector<int64_t> compute_fingerprints(const ClipTensors& clips);

/// Returns a hash of the clip's ID and anchor frame, independent of data.frames and data.slots.
int64_t compute_clip_id_hash(const data::Dataset& dataset, const data::Clip& clip);

}  // namespace osgar::batching
