#include "batching/batch_loader.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/core/thread_pool.h>

#include <deque>
#include <future>

#include "osgar/base/progress.h"

namespace osgar::batching {
namespace {

using at::Tensor;

/// Loads batches without copying: the consumer gathers the rows, which a CUDA graph can capture.
class KeypointBatchLoader final : public BatchLoader {
 public:
  KeypointBatchLoader(ClipTensors clips, BatchPlan plan)
      : clips_(std::move(clips)), plan_(std::move(plan)) {}

  LoadedBatch load_next_batch() override {
    const int64_t batch_index = plan_.first_batch++;
    if (plan_.get_clip_indices) return {clips_, plan_.get_clip_indices(batch_index)};
    return {clips_.slice(batch_index * plan_.batch_size, plan_.batch_size)};
  }

 private:
  ClipTensors clips_;
  BatchPlan plan_;  // first_batch is the index of the next batch
};

/// Prefetches images on worker threads, so memory use is independent of the dataset size.
class RgbBatchLoader final : public BatchLoader {
 public:
  RgbBatchLoader(const ClipTensors& clips, BatchPlan plan)
      : clips_(clips.to(at::kCPU)), plan_(std::move(plan)), thread_pool_(at::get_num_threads()) {}

  LoadedBatch load_next_batch() override {
    if (queue_.empty()) prefetch_batch();
    PendingBatch batch = std::move(queue_.front());
    queue_.pop_front();
    // Prefetch at least one batch, and at least two clips per worker.
    int64_t queued_count = 0;
    for (const PendingBatch& queued_batch : queue_) queued_count += queued_batch.clips.size();
    while (plan_.first_batch < plan_.end_batch && queued_count < 2L * at::get_num_threads()) {
      prefetch_batch();
      queued_count += queue_.back().clips.size();
    }
    const Stopwatch stopwatch;
    for (std::future<void>& read_future : batch.read_futures) read_future.get();
    wait_seconds_ += stopwatch.get_elapsed_seconds();
    return {batch.clips};
  }

  [[nodiscard]] double get_wait_seconds() const override { return wait_seconds_; }

 private:
  struct PendingBatch {
    ClipTensors clips;
    std::vector<std::future<void>> read_futures = {};  // one future per clip
  };

  void prefetch_batch() {
    const int64_t batch_index = plan_.first_batch++;
    ClipTensors clips = plan_.get_clip_indices
                            ? clips_.select(plan_.get_clip_indices(batch_index))
                            : clips_.slice(batch_index * plan_.batch_size, plan_.batch_size);
    const Tensor keypoints = clips.keypoints;
    const Tensor frame_indices = plan_.sample_frames
                                     ? plan_.sample_frames(clips, batch_index).contiguous()
                                     : at::arange(keypoints.size(2)).repeat({clips.size(), 1});
    clips.keypoints = keypoints.take_along_dim(frame_indices.view({clips.size(), 1, -1, 1, 1}), 2);
    // Each clip requires a person: if the sampled frames have none, use the temporal mean.
    clips.keypoints = at::where(clips.compute_presence_mask().any(1).view({-1, 1, 1, 1, 1}),
                                clips.keypoints, keypoints.nanmean(2, true));
    clips.actions = clips.actions.masked_fill(~clips.compute_presence_mask(), -1);
    const auto [width, height] = clips.videos->image_size;
    clips.images = at::empty({clips.size(), frame_indices.size(1), height, width, 3}, at::kByte);

    PendingBatch& batch = queue_.emplace_back(PendingBatch{clips});
    for (int64_t b = 0; b < clips.size(); ++b) {
      const auto task = std::make_shared<std::packaged_task<void()>>(
          [videos = clips.videos, video_ref = &clips.get_video_ref(b), indices = frame_indices[b],
           rgb_images = clips.images[b]] {
            videos->frame_source->read_frames(
                *video_ref, std::span(indices.const_data_ptr<int64_t>(), indices.numel()),
                videos->image_size, std::span(rgb_images.data_ptr<uint8_t>(), rgb_images.numel()));
          });
      batch.read_futures.push_back(task->get_future());
      thread_pool_.run([task] { (*task)(); });
    }
  }

  ClipTensors clips_;
  BatchPlan plan_;  // first_batch is the index of the next batch
  std::deque<PendingBatch> queue_;
  c10::ThreadPool thread_pool_;
  double wait_seconds_ = 0;
};

}  // namespace

std::unique_ptr<BatchLoader> make_batch_loader(const ClipTensors& clips, BatchPlan plan) {
  if (clips.has_videos()) return std::make_unique<RgbBatchLoader>(clips, std::move(plan));
  return std::make_unique<KeypointBatchLoader>(clips, std::move(plan));
}

ClipTensors load_images(const ClipTensors& clips) {
  return make_batch_loader(clips, {.batch_size = clips.size()})->load_next_batch().clips;
}

}  // namespace osgar::batching
