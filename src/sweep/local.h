#pragma once

#include "sweep/job.h"

namespace osgar::sweep {

struct MachineResources {
  int64_t core_count = 1;
  int64_t gpu_count = 0;
  int64_t memory_bytes = 0;
};

/// Returns the resources that this process may use, within any container or Slurm allocation.
MachineResources query_local_resources();

struct WorkerAllocation {
  int64_t job_count = 1;     // the default number of worker processes
  int64_t thread_count = 1;  // for each run that does not set `threads`
};

/// Prefers single-threaded runs, which have the least synchronization overhead, and adds threads
/// only to use idle cores. `groups` includes finished runs, so that the thread count, and thus the
/// results, depend neither on the requested job count nor on where the sweep was interrupted.
WorkerAllocation allocate_workers(const MachineResources& resources,
                                  std::span<const JobGroup> groups);

/// Returns the device of worker `slot_index`. "auto" and "cuda" select the GPUs round-robin.
std::string select_worker_device(const MachineResources& resources,
                                 const run::RuntimeConfig& runtime, int64_t slot_index);

/// Completes `jobs` in worker processes, records any failure in the job's directory, and returns
/// the failure count. On a signal, forwards it, waits for the workers to save checkpoints, and
/// throws InterruptedError.
size_t run_local_jobs(std::span<const SweepJob> jobs, const MachineResources& resources,
                      WorkerAllocation allocation, const std::filesystem::path& executable_path);

}  // namespace osgar::sweep
