#include "train/ensemble_scheduler.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <c10/core/thread_pool.h>

#include <mutex>

#include "ops/dispatch.h"
#include "torch_utils/random.h"

namespace osgar::train {
namespace {

bool can_advance(const Trainer& trainer, int64_t step_limit) {
  return !trainer.is_finished() && trainer.get_history().step_count < step_limit;
}

/// Returns true if a training pass uses ATen's process-wide CPU generator, as the dropout of its
/// attention operator does. Concurrent networks would then race for random numbers.
bool uses_default_generator(const TrainingJob& job) {
  const at::Generator& default_generator = at::detail::getDefaultCPUGenerator();
  const at::Tensor generator_state = default_generator.get_state();
  at::Generator generator = at::detail::createCPUGenerator(job.seed);
  const torch_utils::GeneratorGuard generator_guard(generator);
  const at::NoGradGuard no_grad;
  const batching::ClipTensors batch = job.training_set.clips.select(
      job.clip_indices.defined() ? job.clip_indices.slice(0, 0, 2) : at::zeros({2}, at::kLong));
  openset::Network network = job.network;
  network->train();
  network->compute_losses(network(batch), {batch.labels, at::zeros({})});
  return !default_generator.get_state().equal(generator_state);
}

int get_threads_per_network(const std::vector<TrainingJob>& jobs) {
  constexpr int64_t kMinParallelParameterCount = 200'000;  // smaller networks gain no speedup
  return jobs[0].network->count_parameters() < kMinParallelParameterCount
             ? 1
             : std::max(1, at::get_num_threads() / static_cast<int>(jobs.size()));
}

/// Returns how many networks fit in GPU memory, given the usage after one network's first step.
int64_t estimate_gpu_capacity(at::Device device) {
  // The graphs of a full and of a partial batch each reserve about the memory of an eager step.
  constexpr int64_t kSafetyFactor = 3;
  const at::DeviceIndex index = device.index();
  const int64_t used_bytes = at::accelerator::getDeviceStats(index).reserved_bytes[0].current;
  const auto free_bytes = static_cast<int64_t>(at::accelerator::getMemoryInfo(index).first);
  return std::max<int64_t>(1, (free_bytes + used_bytes) / (kSafetyFactor * used_bytes + 1));
}

}  // namespace

class EnsembleScheduler::CpuWorkers {
 public:
  CpuWorkers(int threads_per_network, int64_t max_worker_count)
      : previous_thread_count_(at::get_num_threads()) {
    const auto worker_count =
        std::min<int64_t>(max_worker_count, previous_thread_count_ / threads_per_network);
    at::set_num_threads(threads_per_network);
    const auto initialize_thread = [options = ops::get_dispatch_options()] {
      at::init_num_threads();
      ops::get_dispatch_options() = options;
    };
    pool_ = std::make_unique<c10::ThreadPool>(worker_count, /*numa_node_id=*/-1, initialize_thread);
  }
  ~CpuWorkers() {
    pool_.reset();
    at::set_num_threads(previous_thread_count_);
  }
  CpuWorkers(const CpuWorkers&) = delete;
  CpuWorkers& operator=(const CpuWorkers&) = delete;

  void run_steps(std::span<Trainer* const> trainers, double slice_seconds, int64_t step_limit) {
    const Stopwatch stopwatch;
    idle_trainers_.clear();
    for (Trainer* trainer : trainers) release_trainer(trainer, step_limit);
    for (size_t i = 0; i < pool_->size(); ++i)
      pool_->run([&] { run_worker(stopwatch, slice_seconds, step_limit); });
    pool_->waitWorkComplete();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void run_worker(const Stopwatch& stopwatch, double slice_seconds, int64_t step_limit) try {
    at::Generator generator = at::detail::createCPUGenerator();
    const torch_utils::GeneratorGuard generator_guard(generator);
    while (Trainer* trainer = acquire_trainer()) {
      trainer->run_step();
      release_trainer(trainer, step_limit);
      if (stopwatch.get_elapsed_seconds() >= slice_seconds) return;
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = std::current_exception();
  }

  /// Returns the idle trainer with the fewest steps, or null.
  Trainer* acquire_trainer() {
    const std::scoped_lock lock(mutex_);
    if (idle_trainers_.empty() || error_) return nullptr;
    return idle_trainers_.extract(idle_trainers_.begin()).mapped();
  }

  void release_trainer(Trainer* trainer, int64_t step_limit) {
    const std::scoped_lock lock(mutex_);
    if (can_advance(*trainer, step_limit))
      idle_trainers_.emplace(trainer->get_history().step_count, trainer);
  }

  int previous_thread_count_;
  std::unique_ptr<c10::ThreadPool> pool_;
  std::mutex mutex_;
  std::multimap<int64_t, Trainer*> idle_trainers_;  // keyed by completed step count
  std::exception_ptr error_;
};

EnsembleScheduler::EnsembleScheduler(const std::vector<TrainingJob>& jobs,
                                     std::optional<int64_t> parallel_count)
    : device_(jobs.at(0).network->get_device()),
      requested_limit_(std::min(parallel_count.value_or(INT64_MAX), std::ssize(jobs))) {
  if (jobs.size() == 1 || jobs[0].training_set.clips.has_videos()) return;
  if (device_.is_cuda()) {
    is_probing_memory_ = !parallel_count;
    if (parallel_count) parallel_limit_ = requested_limit_;
  } else if (!uses_default_generator(jobs[0])) {
    parallel_limit_ = requested_limit_;
    workers_ = std::make_unique<CpuWorkers>(get_threads_per_network(jobs), parallel_limit_);
  }
}

EnsembleScheduler::~EnsembleScheduler() = default;

void EnsembleScheduler::run_steps(std::span<Trainer* const> trainers, double slice_seconds,
                                  int64_t step_limit) {
  if (workers_) return workers_->run_steps(trainers, slice_seconds, step_limit);
  const Stopwatch stopwatch;
  bool has_advanced = false;
  do {
    has_advanced = false;
    for (Trainer* trainer : trainers) {
      if (!can_advance(*trainer, step_limit)) continue;
      trainer->run_step();
      has_advanced = true;
    }
  } while (has_advanced && !is_probing_memory_ && stopwatch.get_elapsed_seconds() < slice_seconds);
  if (has_advanced && std::exchange(is_probing_memory_, false))
    parallel_limit_ = std::min(requested_limit_, estimate_gpu_capacity(device_));
}

}  // namespace osgar::train
