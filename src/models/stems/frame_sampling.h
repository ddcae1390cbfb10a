#pragma once

#include <ATen/core/Generator.h>

#include "osgar/batching/features.h"

namespace osgar::models {

constexpr NumericRange kFrameCountRange = make_closed_range(1, data::kMaxFrameCount);

/// Returns ascending frame indices, [B, K] int64, from `segment_count` equal segments of each clip
/// (at most T): one random frame per segment in training, else `view_count` evenly spaced frames.
at::Tensor sample_frames(const batching::Batch& batch, int64_t segment_count, bool is_training,
                         int64_t view_count = 1);
/// Samples as above from raw clips, with `generator` or else the device's default generator.
at::Tensor sample_frames(const batching::ClipTensors& clips, int64_t segment_count,
                         bool is_training, int64_t view_count,
                         const std::optional<at::Generator>& generator);

/// Gathers `frame_indices` [R, K] from `x` [R, T, ...]. Returns [R, K, ...].
at::Tensor gather_frames(const at::Tensor& x, const at::Tensor& frame_indices);
/// Gathers `frame_indices` [B, K] from `x` [B, N, T, ...]. Returns [B, N, K, ...].
at::Tensor gather_person_frames(const at::Tensor& x, const at::Tensor& frame_indices);
/// Expands `frame_indices` [B, K] to [B, N, K].
at::Tensor expand_over_people(const at::Tensor& frame_indices, int64_t max_person_count);

}  // namespace osgar::models
