#pragma once

#include <functional>

#include "osgar/batching/clip_tensors.h"

namespace osgar::batching {

/// Defines the batches [first_batch, end_batch). The callbacks run on the consumer's thread, in
/// batch order, possibly several batches ahead.
struct BatchPlan {
  int64_t first_batch = 0;
  int64_t end_batch = 1;
  int64_t batch_size = 0;  // without get_clip_indices, batches are consecutive slices of this size
  /// Returns the clip indices of a batch: [B] int64 on the CPU.
  std::function<at::Tensor(int64_t batch_index)> get_clip_indices = {};
  /// Returns the frames whose images are read: [B, K] int64, ascending. If empty, all are read.
  std::function<at::Tensor(const ClipTensors& batch, int64_t batch_index)> sample_frames = {};
};

struct LoadedBatch {
  ClipTensors clips;
  at::Tensor clip_indices = {};  // if defined, the batch is these rows of `clips`, not gathered yet
};

class BatchLoader {
 public:
  virtual ~BatchLoader() = default;

  /// Throws UserError if a video frame is missing or corrupt.
  virtual LoadedBatch load_next_batch() = 0;
  /// Returns the total time that load_next_batch() has been blocked on image reads.
  [[nodiscard]] virtual double get_wait_seconds() const { return 0; }
};

/// Returns the loader for the modality of `clips`. RGB batches are on the CPU.
std::unique_ptr<BatchLoader> make_batch_loader(const ClipTensors& clips, BatchPlan plan);

/// Returns `clips` as one batch, with the images of all frames if the clips have videos.
ClipTensors load_images(const ClipTensors& clips);

}  // namespace osgar::batching
