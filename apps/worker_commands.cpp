#include "commands.h"
#include "osgar/base/error.h"
#include "sweep/local.h"
#include "sweep/worker.h"
#include "torch_utils/allocator.h"

namespace osgar::apps {
namespace {

void add_sweep_worker_command(CLI::App& app, std::filesystem::path& failure_path) {
  const auto descriptor = std::make_shared<int>();
  CLI::App& command = *app.add_subcommand("sweep-worker", "Train the runs that a sweep sends");
  command.group("")->add_option("descriptor", *descriptor, "Inherited socket")->required();
  command.callback([descriptor, &failure_path] {
    torch_utils::install_cpu_allocator();
    run::TrainingCache cache;
    sweep::serve_requests(*descriptor, [&](const sweep::WorkerRequest& request) {
      failure_path = request.directory / sweep::kFailureFile;
      sweep::complete_request(request, cache);
      failure_path.clear();
    });
  });
}

void add_sweep_task_command(CLI::App& app) {
  struct TaskOptions {
    std::vector<std::pair<std::string, std::string>> runs;
    int64_t thread_count = 1;
  };
  const auto options = std::make_shared<TaskOptions>();
  CLI::App& command = *app.add_subcommand("sweep-task", "Train the runs of a Slurm array task");
  command.group("")->add_option("--run", options->runs, "Directory and training ID")->required();
  command.add_option("--threads", options->thread_count, "Default thread count");
  command.callback([options] {
    std::vector<sweep::SweepJob> jobs;
    for (const auto& [directory, training_id] : options->runs)
      jobs.push_back({directory, std::filesystem::absolute(directory), training_id});
    const size_t failure_count =
        sweep::run_local_jobs(jobs, {}, {.thread_count = options->thread_count},
                              std::filesystem::read_symlink("/proc/self/exe"));
    if (failure_count > 0) throw_user_error("{} of {} runs failed.", failure_count, jobs.size());
  });
}

}  // namespace

void add_worker_commands(CLI::App& app, std::filesystem::path& failure_path) {
  add_sweep_worker_command(app, failure_path);
  add_sweep_task_command(app);
}

}  // namespace osgar::apps
