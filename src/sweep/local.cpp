#include "sweep/local.h"

#include <ATen/Parallel.h>

#include <deque>
#include <set>
#include <thread>

#include "base/log.h"
#include "base/resource_limits.h"
#include "base/signals.h"
#include "osgar/base/progress.h"
#include "sweep/worker_process.h"
#include "torch_utils/device.h"

namespace osgar::sweep {
namespace {

constexpr int64_t kMemoryBytesPerRun = int64_t{2} << 30;
constexpr int64_t kSmallRunsPerGpu = 4;
constexpr auto kPollInterval = std::chrono::milliseconds(5);
// A longer group ends its worker, which releases the memory. Startup is negligible in comparison.
constexpr double kLargeGroupSeconds = 120;

struct WorkerSlot {
  std::unique_ptr<WorkerProcess> worker;  // null until a job needs it
  std::deque<SweepJob> jobs;              // the rest of a group; the first is running
  Stopwatch job_stopwatch;
  Stopwatch group_stopwatch;
};

/// Assigns each group of jobs to the next idle worker.
class JobScheduler {
 public:
  JobScheduler(std::span<const SweepJob> jobs, const MachineResources& resources,
               WorkerAllocation allocation, std::filesystem::path executable_path)
      : groups_(group_jobs(jobs)),
        job_count_(jobs.size()),
        resources_(resources),
        default_thread_count_(allocation.thread_count),
        executable_path_(std::move(executable_path)),
        slots_(std::min<size_t>(allocation.job_count, groups_.size())) {}

  /// Returns the failure count.
  size_t run_to_completion() {
    const DeferredSignalGuard signal_guard;
    log::info("Training {} runs in parallel; each logs its progress to console.log", slots_.size());
    ProgressBar progress_bar(static_cast<int64_t>(job_count_));
    while (ended_count_ < job_count_) {
      for (WorkerSlot& slot : slots_) {
        if (const int signal = DeferredSignalGuard::get_pending_signal(); signal != 0)
          stop_workers(signal);
        if (slot.jobs.empty() || reap_job(slot)) start_next_job(slot);
      }
      if (log::is_terminal() && ended_count_ > 0 && progress_bar.should_refresh()) {
        progress_bar.show_progress(static_cast<int64_t>(ended_count_), "");
      }
      std::this_thread::sleep_for(kPollInterval);
    }
    return failure_count_;
  }

 private:
  void start_next_job(WorkerSlot& slot) {
    if (slot.jobs.empty()) {
      const bool is_queue_empty = next_group_index_ == groups_.size();
      if (is_queue_empty || slot.group_stopwatch.get_elapsed_seconds() > kLargeGroupSeconds)
        slot.worker.reset();
      if (is_queue_empty) return;
      const JobGroup& group = groups_[next_group_index_++];
      slot.jobs.assign(group.begin(), group.end());
      slot.group_stopwatch = {};
    }
    const SweepJob& job = slot.jobs.front();
    std::filesystem::remove(job.directory / kFailureFile);
    log::info("Started {} in {}", job.title, job.directory.filename().string());
    slot.job_stopwatch = {};
    if (!slot.worker)
      slot.worker = std::make_unique<WorkerProcess>(executable_path_, job.directory / kConsoleFile);
    const auto device_name = select_worker_device(resources_, job.runtime, &slot - slots_.data());
    slot.worker->send_request({job.directory, job.training_id, default_thread_count_,
                               device_name == job.runtime.device_name ? "" : device_name});
  }

  /// Logs and removes the running job of `slot` if it has ended, and returns true in that case.
  bool reap_job(WorkerSlot& slot) {
    const std::optional<int> status = slot.worker->poll_status();
    // SIGINT from the terminal also terminates the workers, which is not a failure.
    if (!status || DeferredSignalGuard::get_pending_signal() != 0) return false;
    const SweepJob& job = slot.jobs.front();
    const auto title = fmt::format("[{}/{}] {}", ++ended_count_, job_count_, job.title);
    if (*status == 0) {
      log::info("{} finished in {}", title,
                format_duration(slot.job_stopwatch.get_elapsed_seconds()));
    } else {
      ++failure_count_;
      record_failure(job.directory, *status);
      log::warn("{} failed: {}", title, read_error(job.directory));
      slot.worker.reset();
    }
    slot.jobs.pop_front();
    return true;
  }

  [[noreturn]] void stop_workers(int signal) {
    std::erase_if(slots_, [](const WorkerSlot& slot) { return !slot.worker; });
    for (const WorkerSlot& slot : slots_) slot.worker->get_process().send_signal(signal);
    for (const WorkerSlot& slot : slots_) slot.worker->get_process().wait();
    log::info("Stopped after {} of {} runs. Run the same command to resume.", ended_count_,
              job_count_);
    throw InterruptedError(signal);
  }

  std::vector<JobGroup> groups_;
  size_t job_count_;
  MachineResources resources_;
  int64_t default_thread_count_;
  std::filesystem::path executable_path_;
  std::vector<WorkerSlot> slots_;
  size_t next_group_index_ = 0;
  size_t ended_count_ = 0;
  size_t failure_count_ = 0;
};

}  // namespace

MachineResources query_local_resources() {
  const ResourceLimits limits = query_resource_limits();
  return {.core_count = std::min<int64_t>(at::get_num_threads(), limits.cpu_count),
          .gpu_count = torch_utils::get_cuda_device_count(),
          .memory_bytes = limits.memory_bytes};
}

std::string select_worker_device(const MachineResources& resources,
                                 const run::RuntimeConfig& runtime, int64_t slot_index) {
  const bool accepts_any_gpu = runtime.device_name == "auto" || runtime.device_name == "cuda";
  if (!accepts_any_gpu || resources.gpu_count <= 0) return runtime.device_name;
  return fmt::format("cuda:{}", slot_index % resources.gpu_count);
}

WorkerAllocation allocate_workers(const MachineResources& resources,
                                  std::span<const JobGroup> groups) {
  std::set<std::string> gpu_devices;
  int64_t max_thread_count = 1;
  bool are_all_small = true;
  for (const JobGroup& group : groups) {
    const run::RuntimeConfig& runtime = group.front().runtime;
    max_thread_count = std::max(max_thread_count, runtime.thread_count.value_or(1));
    are_all_small &= group.front().is_small;
    for (int64_t i = 0; i < resources.gpu_count && runtime.device_name != "cpu"; ++i) {
      gpu_devices.insert(select_worker_device(resources, runtime, i));
    }
  }
  int64_t slot_count = std::min(resources.core_count / max_thread_count,
                                resources.memory_bytes / kMemoryBytesPerRun);
  if (const int64_t gpu_count = std::ssize(gpu_devices); gpu_count > 0) {
    slot_count =
        std::clamp(slot_count, gpu_count, gpu_count * (are_all_small ? kSmallRunsPerGpu : 1));
  }
  const int64_t job_count = std::max<int64_t>(std::min<int64_t>(slot_count, std::ssize(groups)), 1);
  return {job_count, std::max<int64_t>(resources.core_count / job_count, 1)};
}

size_t run_local_jobs(std::span<const SweepJob> jobs, const MachineResources& resources,
                      WorkerAllocation allocation, const std::filesystem::path& executable_path) {
  return JobScheduler(jobs, resources, allocation, executable_path).run_to_completion();
}

}  // namespace osgar::sweep
