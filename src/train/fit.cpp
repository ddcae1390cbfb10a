#include "train/fit.h"

#include <list>

#include "base/log.h"
#include "base/signals.h"
#include "ops/dispatch.h"
#include "torch_utils/random.h"
#include "train/checkpoint.h"
#include "train/ensemble_scheduler.h"

namespace osgar::train {
namespace {

/// Starts, checkpoints and finishes the trainers, between the scheduler's time slices.
class EnsembleLoop {
 public:
  EnsembleLoop(const std::vector<TrainingJob>& jobs, const FitOptions& options)
      : jobs_(jobs),
        options_(options),
        scheduler_(jobs, options.parallel_count),
        histories_(jobs.size()),
        checkpoint_seconds_(options.checkpoint_seconds) {
    for (const TrainingJob& job : jobs) total_step_count_ += job.get_step_count();
  }

  std::vector<History> run_to_completion() {
    constexpr double kTimeSliceSeconds = 0.1;
    const DeferredSignalGuard signal_guard;
    if (jobs_.size() > 1) load_histories();
    start_trainers();
    ProgressBar progress_bar(total_step_count_, count_steps());
    for (; !trainers_.empty(); start_trainers()) {
      std::vector<Trainer*> trainers;
      for (Trainer& trainer : trainers_) trainers.push_back(&trainer);
      scheduler_.run_steps(trainers, std::min(kTimeSliceSeconds, checkpoint_seconds_));
      finish_trainers();
      if (progress_bar.should_refresh() && !trainers_.empty() && trainers_.front().has_started()) {
        Trainer& trainer = trainers_.front();
        progress_bar.show_progress(count_steps(),
                                   trainer.get_job().log_prefix + trainer.describe_progress());
      }
      const int signal_number = DeferredSignalGuard::get_pending_signal();
      if (signal_number != 0 || checkpoint_timer_.get_elapsed_seconds() >= checkpoint_seconds_)
        save_checkpoints();
      if (signal_number != 0) {
        log::info("Stopped after step {} of {}. Run the same command to resume.", count_steps(),
                  total_step_count_);
        throw InterruptedError(signal_number);
      }
    }
    return histories_;
  }

 private:
  [[nodiscard]] int64_t count_steps() const {
    int64_t step_count = 0;
    for (const History& history : histories_) step_count += history.step_count;
    for (const Trainer& trainer : trainers_) step_count += trainer.get_history().step_count;
    return step_count;
  }

  /// Reports the history of every checkpoint, since the next save rewrites the history files.
  void load_histories() {
    for (size_t i = 0; i < jobs_.size(); ++i) {
      const TrainingJob& job = jobs_[i];
      if (!std::filesystem::exists(job.checkpoint_path)) continue;
      histories_[i] =
          load_history(job.checkpoint_path, job.get_step_count(), job.get_steps_per_epoch());
      job.on_checkpoint(histories_[i]);
    }
  }

  void start_trainers() {
    while (next_job_index_ < jobs_.size() &&
           std::ssize(trainers_) < scheduler_.get_parallel_limit()) {
      histories_[next_job_index_] = {};
      const TrainingJob& job = jobs_[next_job_index_++];
      if (const int64_t step = trainers_.emplace_back(job).get_history().step_count; step > 0)
        log::info("{}Resuming after step {} of {}", job.log_prefix, step, job.get_step_count());
    }
  }

  void finish_trainers() {
    trainers_.remove_if([&](Trainer& trainer) {
      if (!trainer.is_finished()) return false;
      trainer.save_checkpoint();  // saves now, since the remaining work may be lengthy
      trainer.log_summary();
      histories_[&trainer.get_job() - jobs_.data()] = trainer.get_history();
      return true;
    });
  }

  void save_checkpoints() {
    const Stopwatch save_timer;
    for (Trainer& trainer : trainers_)
      if (trainer.has_started()) trainer.save_checkpoint();
    // Saving takes at most 5% of the time, even for a large model on a slow disk.
    if (checkpoint_seconds_ > 0)
      checkpoint_seconds_ =
          std::max(options_.checkpoint_seconds, 20 * save_timer.get_elapsed_seconds());
    checkpoint_timer_ = {};
  }

  const std::vector<TrainingJob>& jobs_;
  const FitOptions& options_;
  EnsembleScheduler scheduler_;
  std::list<Trainer> trainers_;     // one per running job
  std::vector<History> histories_;  // one per job; empty while that job is running
  size_t next_job_index_ = 0;
  int64_t total_step_count_ = 0;
  double checkpoint_seconds_;
  Stopwatch checkpoint_timer_;
};

}  // namespace

std::vector<History> fit_networks(const std::vector<TrainingJob>& jobs, const FitOptions& options) {
  const at::Device device = jobs.at(0).network->get_device();
  if (jobs[0].config.precision == Precision::kBfloat16 && device.is_cpu() &&
      !ops::supports_bfloat16(device)) {
    log::warn("this CPU has no bfloat16 instructions, so training uses float32");
  }
  const torch_utils::GeneratorStateGuard generator_guard(at::kCPU);  // each step reseeds it
  return EnsembleLoop(jobs, options).run_to_completion();
}

}  // namespace osgar::train
