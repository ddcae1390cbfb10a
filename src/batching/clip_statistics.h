#pragma once

#include "osgar/batching/clip_tensors.h"

// The inputs of the trivial baselines. The first two functions can be captured in a CUDA graph.

namespace osgar::batching {

/// Returns the number of people who are visible in any frame, [B, 1].
at::Tensor count_people(const ClipTensors& clips);

constexpr int64_t kClipStatisticCount = 8;

/// Returns log(RMS / unit + 0.05) of these vectors, for x and y, [B, 8]. The unit is 2% of the
/// frame height. The RMS is over visible joints, and is 0 if the clip has too few frames.
///
///   0, 1  spread: a joint's offset from the mean of all joints in its frame
///   2, 3  size: a joint's offset from the mean of its person's joints in that frame
///   4, 5  velocity: the first difference over frames
///   6, 7  acceleration: the second difference
at::Tensor compute_clip_statistics(const ClipTensors& clips);

using ClipFunction = at::Tensor (*)(const ClipTensors&);

/// Applies `compute_rows` to the clips at `clip_indices`, in blocks that bound the memory. Returns
/// [B, W] float64 on the CPU.
at::Tensor map_clips(const ClipTensors& clips, const at::Tensor& clip_indices,
                     ClipFunction compute_rows);

}  // namespace osgar::batching
