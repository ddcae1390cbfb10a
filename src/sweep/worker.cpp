#include "sweep/worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/file_io.h"
#include "osgar/base/error.h"
#include "sweep/job.h"
#include "sweep/training_index.h"

namespace osgar::sweep {
namespace fs = std::filesystem;
namespace {

void redirect_output(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666);
  if (descriptor < 0) throw_write_error(path, errno);
  for (const int target : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(descriptor, target);
  ::close(descriptor);
}

std::optional<int64_t> read_thread_count(const ConfigNode& settings) {
  std::optional<int64_t> thread_count;
  ConfigSection(settings).read("threads", thread_count);
  return thread_count;
}

/// Returns whether `sibling` is finished, and was trained on the data of `data_fingerprint` with
/// `thread_count` threads, if that is set.
bool is_reusable(const run::RunDirectory& sibling, const std::string& data_fingerprint,
                 std::optional<int64_t> thread_count) {
  try {
    if (!sibling.is_finished() || sibling.read_data_fingerprint() != data_fingerprint) return false;
    const std::optional<int64_t> sibling_count = read_thread_count(sibling.read_settings());
    return !thread_count || sibling_count == thread_count;
  } catch (const UserError&) {
    return false;  // the corrupt file is reported as the error of the sibling alone
  }
}

}  // namespace

void complete_request(const WorkerRequest& request, run::TrainingCache& cache) {
  const run::RunDirectory run_directory(request.directory);
  const TrainingIndex index(request.directory.parent_path(), request.training_id);
  // Waits while another sweep's Slurm task performs the same training.
  const DirectoryLock lock(index.get_path(), /*blocking=*/true);
  redirect_output(request.directory / kConsoleFile);
  run::TrainRequest train_request{request.directory / kRequestFile, {}, request.directory};

  // Results depend on the thread count, so a run keeps that of its checkpoints or its sibling.
  auto thread_count = read_thread_count(run::load_settings(train_request.config_names, {}));
  if (!thread_count && run_directory.is_started())
    thread_count = read_thread_count(run_directory.read_settings());
  std::vector<fs::path> siblings = index.list_runs();
  std::erase(siblings, request.directory);
  std::ranges::stable_partition(siblings, [&](const fs::path& directory) {
    return cache.networks && cache.networks->directory == directory;
  });
  for (const fs::path& directory : siblings) {
    const run::RunDirectory sibling(directory);
    if (!is_reusable(sibling, run_directory.read_data_fingerprint(), thread_count)) continue;
    train_request.sibling_directory = directory;
    thread_count = read_thread_count(sibling.read_settings());
    break;
  }

  train_request.overrides.push_back(
      fmt::format("threads={}", thread_count.value_or(request.default_thread_count)));
  if (!request.device_name.empty())
    train_request.overrides.push_back("device=" + request.device_name);
  run::run_training(train_request, cache);
  fmt::print("{}", read_file(run_directory.get_results_text_path()));
  std::fflush(stdout);
}

}  // namespace osgar::sweep
