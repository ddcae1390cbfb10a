#pragma once

#include <span>

#include "train/trainer.h"

namespace osgar::train {

/// Runs the steps of several trainers concurrently. On a GPU, the calling thread enqueues them
/// round-robin, each on its trainer's stream. On the CPU, each worker thread runs the idle trainer
/// with the fewest completed steps.
///
/// Results do not depend on `parallel_count`: the thread count of a step depends only on `jobs` and
/// at::get_num_threads(). A scheduler with workers sets that count, and its destructor resets it.
class EnsembleScheduler {
 public:
  /// parallel_count: the maximum number of concurrent networks; unset: as many as fit in memory
  EnsembleScheduler(const std::vector<TrainingJob>& jobs, std::optional<int64_t> parallel_count);
  ~EnsembleScheduler();
  EnsembleScheduler(const EnsembleScheduler&) = delete;
  EnsembleScheduler& operator=(const EnsembleScheduler&) = delete;

  /// Returns how many trainers may exist concurrently. On a GPU it starts at 1, and is raised after
  /// the first step has measured the memory use of a network.
  [[nodiscard]] int64_t get_parallel_limit() const { return parallel_limit_; }

  /// Runs at least one step, unless all `trainers` are finished, and continues for
  /// `slice_seconds` or until `step_limit`, the step count at which a trainer pauses.
  void run_steps(std::span<Trainer* const> trainers, double slice_seconds,
                 int64_t step_limit = INT64_MAX);

 private:
  class CpuWorkers;

  at::Device device_;
  int64_t requested_limit_;
  int64_t parallel_limit_ = 1;
  bool is_probing_memory_ = false;
  std::unique_ptr<CpuWorkers> workers_;
};

}  // namespace osgar::train
