#pragma once

#include <filesystem>

#include "batching/batch_loader.h"
#include "osgar/base/progress.h"
#include "train/config.h"
#include "train/history.h"

namespace osgar::train {

struct TrainingSet {
  batching::ClipTensors clips;  // on the network's device
  data::Layout layout;
  std::vector<std::string> class_names;
};

struct TrainingJob {
  openset::Network network;
  TrainingSet training_set;
  TrainConfig config;
  uint64_t seed = 0;
  std::filesystem::path checkpoint_path = {};  // training resumes from it if it exists
  at::Tensor clip_indices = {};  // int64 on the CPU: a subset of `training_set`; undefined: all
  std::function<void(const History&)> on_checkpoint = [](const History&) {};
  std::string log_prefix = {};
  /// Held-out clips of known classes, on the CPU. If set, config.validation_interval is above 0.
  std::optional<batching::ClipTensors> validation_clips = {};

  [[nodiscard]] int64_t get_clip_count() const {
    return clip_indices.defined() ? clip_indices.numel() : training_set.clips.size();
  }
  [[nodiscard]] int64_t get_steps_per_epoch() const {
    return (get_clip_count() + config.batch_size - 1) / config.batch_size;
  }
  [[nodiscard]] int64_t get_epoch_count() const {
    return std::max(config.epoch_count,
                    (config.min_step_count + get_steps_per_epoch() - 1) / get_steps_per_epoch());
  }
  [[nodiscard]] int64_t get_step_count() const { return get_steps_per_epoch() * get_epoch_count(); }
};

/// The training loop of one network, advanced a step at a time. On a GPU it has its own stream.
/// Methods throw UserError if training has diverged, and then leave the last valid checkpoint.
class Trainer {
 public:
  /// Resumes from the job's checkpoint if that exists. `job` must outlive the trainer.
  explicit Trainer(const TrainingJob& job);
  ~Trainer();
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  /// Enqueues the next step. It waits for the device only at the end of an epoch.
  void run_step();
  void save_checkpoint();
  /// Returns the current epoch and its metrics. Requires has_started().
  std::string describe_progress();
  void log_summary();

  [[nodiscard]] const TrainingJob& get_job() const { return job_; }
  [[nodiscard]] const History& get_history() const { return history_; }
  [[nodiscard]] bool is_step_captured() const {
    return training_step_.is_captured(job_.config.batch_size);
  }
  [[nodiscard]] bool has_started() const { return history_.step_count > 0; }
  [[nodiscard]] bool is_finished() const { return history_.step_count == job_.get_step_count(); }

 private:
  /// Returns the clip indices of `step`, [B] int64 on the CPU. Steps must be requested in order.
  at::Tensor get_batch_indices(int64_t step);
  /// Returns the frame indices of `step`, [B, K]. Only those frames are read from the videos.
  [[nodiscard]] at::Tensor sample_frames(const batching::ClipTensors& batch, int64_t step) const;
  [[nodiscard]] uint64_t derive_seed(std::string_view label, int64_t index) const;
  void sync_metrics();
  /// Adds the held-out loss and accuracy to the epoch that has just ended, if they are due.
  void validate_epoch();
  [[nodiscard]] int64_t get_current_epoch() const;
  [[noreturn]] void throw_divergence(const std::string& reason) const;

  const TrainingJob& job_;
  at::Device device_;
  c10::Stream stream_;
  TrainingStep training_step_;
  History history_;
  std::unique_ptr<batching::BatchLoader> loader_;
  Stopwatch total_timer_;
  Stopwatch sync_timer_;
  at::Tensor epoch_order_;
  double learning_rate_ = 0;
};

}  // namespace osgar::train
