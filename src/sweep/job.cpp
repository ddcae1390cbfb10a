#include "sweep/job.h"

#include <algorithm>
#include <map>

#include "base/hash.h"
#include "run/dataset_cache.h"
#include "run/failure.h"

namespace osgar::sweep {
namespace {

/// Returns a hash of the values that determine the trained networks, except the thread count.
std::string make_training_id(const PlannedRun& run, const run::Config& config) {
  uint64_t hash = hash_combine(0, run.data_fingerprint + run.weights_fingerprint);
  for (const char* key : {"device", "backend"}) hash = hash_combine(hash, config.get_text(key));
  // Siblings share their history, which also depends on `train` keys outside the identity.
  hash = hash_combine(hash, config.resolved_settings.find("train")->to_yaml());
  for (const auto& [key, value] : config.get_identity()) {
    if (!key.starts_with("score.")) hash = hash_combine(hash_combine(hash, key), value);
  }
  return fmt::format("{:016x}", hash);
}

bool is_small_run(const run::Config& config) {
  constexpr int64_t kMaxTotalEpochCount = 500;  // over all networks
  const std::string model_name = config.get_text("model.name");
  return (model_name == "tracks" || model_name == "statistics") &&
         config.train.epoch_count <= kMaxTotalEpochCount / config.train.get_network_count();
}

}  // namespace

std::string read_error(const std::filesystem::path& directory) {
  const std::optional<run::Failure> failure = run::read_failure(directory / kFailureFile);
  if (!failure) return "";
  const std::string first_line = failure->message.substr(0, failure->message.find('\n'));
  return failure->is_internal ? "internal error: " + first_line : first_line;
}

void record_failure(const std::filesystem::path& directory, int exit_status) {
  if (!read_error(directory).empty()) return;
  const std::string reason = exit_status > 128 ? fmt::format("by signal {}", exit_status - 128)
                                               : fmt::format("with status {}", exit_status);
  run::write_failure(directory / kFailureFile,
                     {"terminated " + reason + ". If out of memory, lower the job count."});
}

std::vector<SweepJob> make_jobs(const SweepPlan& plan,
                                const std::filesystem::path& runs_directory) {
  std::vector<SweepJob> jobs;
  std::map<std::string, size_t> dataset_indices;
  for (const PlannedRun& run : plan.runs) {
    const run::Config config = run::read_config(run.settings);
    const auto dataset_entry =
        dataset_indices.try_emplace(run::make_dataset_cache_key(config), dataset_indices.size())
            .first;
    jobs.push_back({run.title, runs_directory / run.directory_name, make_training_id(run, config),
                    run.runtime, dataset_entry->second, is_small_run(config)});
  }
  return jobs;
}

std::vector<JobGroup> group_jobs(std::span<const SweepJob> jobs) {
  std::vector<JobGroup> groups;
  std::map<std::pair<std::string, std::optional<int64_t>>, size_t> group_indices;
  for (const SweepJob& job : jobs) {
    const auto [entry, is_new] =
        group_indices.try_emplace({job.training_id, job.runtime.thread_count}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(job);
  }
  for (JobGroup& group : groups) {
    std::ranges::stable_partition(
        group, [](const SweepJob& job) { return run::RunDirectory(job.directory).is_started(); });
  }
  std::ranges::stable_sort(groups, {},
                           [](const JobGroup& group) { return group[0].dataset_index; });
  return groups;
}

}  // namespace osgar::sweep
