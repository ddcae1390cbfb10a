#pragma once

#include "run/directory.h"
#include "sweep/plan.h"

namespace osgar::sweep {

// A sweep adds these files to the directory of each run.
constexpr std::string_view kRequestFile = "request.yaml";  // the config of the run
constexpr std::string_view kConsoleFile = "console.log";   // the output of the last attempt
constexpr std::string_view kFailureFile = "failure.json";  // the run::Failure of the last attempt

/// Returns the first line of the error of the last attempt in `directory`, or an empty string.
std::string read_error(const std::filesystem::path& directory);

/// Records `exit_status` as the failure in `directory`, unless the worker recorded one.
void record_failure(const std::filesystem::path& directory, int exit_status);

struct SweepJob {
  std::string title = {};  // for messages
  std::filesystem::path directory = {};
  std::string training_id = {};  // equal for siblings: runs that differ only in `score`
  run::RuntimeConfig runtime = {};
  size_t dataset_index = 0;  // equal for runs that read the same dataset
  bool is_small = false;     // several such runs share a GPU or a Slurm task
};

/// Returns one job per run of `plan`, including the finished runs. Writes no file.
std::vector<SweepJob> make_jobs(const SweepPlan& plan, const std::filesystem::path& runs_directory);

/// The siblings that one worker completes in order, with a single training.
using JobGroup = std::vector<SweepJob>;

/// Groups `jobs` by training, and orders the groups by dataset. A started run precedes its
/// siblings, since it may have checkpoints.
std::vector<JobGroup> group_jobs(std::span<const SweepJob> jobs);

}  // namespace osgar::sweep
