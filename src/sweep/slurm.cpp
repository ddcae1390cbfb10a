#include "sweep/slurm.h"

#include <fmt/ranges.h>

#include "base/file_io.h"
#include "base/process.h"
#include "base/strings.h"
#include "osgar/base/error.h"

namespace osgar::sweep {
namespace fs = std::filesystem;
namespace {

/// Quotes `text` for bash. Newlines are escaped, because sbatch parses the script's lines itself.
std::string quote_for_shell(const std::string& text) {
  std::string quoted_text = "'";
  for (const char character : text) {
    std::string escaped_char = escape_control_characters({&character, 1});
    if (escaped_char.size() != 1) escaped_char = fmt::format("'$'{}''", escaped_char);
    quoted_text += character == '\'' ? R"('\'')" : escaped_char;
  }
  return quoted_text + "'";
}

/// Returns the jobs of each array task: one large training, or several small ones on one dataset.
std::vector<std::vector<SweepJob>> pack_tasks(std::span<const SweepJob> jobs) {
  constexpr size_t kSmallTrainingsPerTask = 8;
  std::vector<std::vector<SweepJob>> tasks;
  size_t free_count = 0;  // the small trainings that the last task can still take
  for (const JobGroup& group : group_jobs(jobs)) {
    const SweepJob& job = group.front();
    if (free_count == 0 || !job.is_small || job.dataset_index != tasks.back()[0].dataset_index) {
      tasks.emplace_back();
      free_count = job.is_small ? kSmallTrainingsPerTask : 1;
    }
    --free_count;
    tasks.back().insert(tasks.back().end(), group.begin(), group.end());
  }
  return tasks;
}

std::string format_array_script(std::span<const std::vector<SweepJob>> tasks,
                                const SweepRequest& request) {
  std::string case_branches;
  for (size_t task_index = 0; const std::vector<SweepJob>& jobs : tasks) {
    case_branches += fmt::format("  {}) runs=(\n", task_index++);
    for (const SweepJob& job : jobs) {
      case_branches += fmt::format("    --run {} {}\n", quote_for_shell(job.directory.filename()),
                                   job.training_id);
    }
    case_branches += "  ) ;;\n";
  }
  // Slurm sets SLURM_CPUS_PER_TASK only for --cpus-per-task, not --cpus-per-gpu or --exclusive.
  return fmt::format(R"(#!/usr/bin/env bash
case $SLURM_ARRAY_TASK_ID in
{}esac
cd {} || exit
exec {} sweep-task --threads "${{SLURM_CPUS_PER_TASK:-${{SLURM_CPUS_ON_NODE:-1}}}}" "${{runs[@]}}"
)",
                     case_branches, quote_for_shell(request.runs_directory),
                     quote_for_shell(request.executable_path));
}

std::string format_table_script(const SweepRequest& request) {
  std::string command = quote_for_shell(request.executable_path) + " sweep --table-only";
  const auto add_argument = [&](const std::string& option, const std::string& value) {
    if (!value.empty()) command += " " + quote_for_shell(option + value);
  };
  add_argument("--out=", request.output_directory);
  add_argument("--runs=", request.runs_directory);
  for (const std::string& name : request.base_names) add_argument("--base=", name);
  add_argument("--compare-to=", request.compare_to);
  if (request.uses_pseudo_unknowns) command += " --stand-ins";
  add_argument("", request.sweep_name);
  for (const std::string& override_text : request.overrides) add_argument("", override_text);
  return fmt::format("#!/usr/bin/env bash\ncd {} || exit\nexec {}\n",
                     quote_for_shell(fs::current_path()), command);
}

/// Escapes `directory`, because Slurm expands the entire log path as a filename pattern.
std::string escape_log_pattern(const fs::path& directory) {
  std::string pattern;
  for (const char character : directory.native()) {
    if (character == '\\') {
      throw_user_error(ErrorCode::kOutputPath, "{}: Slurm log paths cannot contain a backslash.",
                       directory.string());
    }
    pattern.append(character == '%' ? 2 : 1, character);
  }
  return pattern;
}

/// Submits `script` as `directory`/`name`.sh with the additional `option`, and returns the job ID.
std::string submit_script(const SweepRequest& request, const fs::path& directory,
                          const std::string& name, const std::string& script,
                          const std::string& option) {
  const fs::path script_path = directory / (name + ".sh");
  write_file(script_path, script);
  std::vector<std::string> arguments = {
      "sbatch", "--parsable", fmt::format("--job-name={}-{}", directory.filename().string(), name),
      "--chdir=" + directory.string(),
      fmt::format("--output={}/{}-%j.log", escape_log_pattern(directory), name)};
  arguments.insert(arguments.end(), request.sbatch_options.begin(), request.sbatch_options.end());
  arguments.insert(arguments.end(), {option, script_path});

  const fs::path log_path = directory / "sbatch.log";
  const int exit_status = Process(arguments, log_path).wait();
  const std::string sbatch_output = read_file(log_path);
  if (exit_status == Process::kExecFailedStatus && sbatch_output.empty()) {
    throw_user_error(ErrorCode::kSlurmUnavailable,
                     "sbatch is not on PATH. Submit from a cluster's login node.");
  }
  const std::vector<std::string_view> lines = split_text(sbatch_output, "\n");
  for (const std::string_view line : lines) {  // "ID" or "ID;cluster", possibly among warnings
    const std::string_view job_id = line.substr(0, line.find(';'));
    if (exit_status == 0 && parse_number<uint64_t>(job_id)) return std::string(job_id);
  }
  throw_user_error(ErrorCode::kSlurmSubmission, "sbatch rejected {}: {}.", script_path.string(),
                   fmt::join(lines, " "));
}

}  // namespace

SlurmSubmission submit_to_slurm(std::span<const SweepJob> jobs, const SweepRequest& request,
                                const fs::path& directory) {
  constexpr size_t kMaxTaskCount = 1000;  // Slurm's default MaxArraySize
  std::vector<std::vector<SweepJob>> tasks = pack_tasks(jobs);
  tasks.resize(std::min(tasks.size(), kMaxTaskCount));
  size_t run_count = 0;
  for (const std::vector<SweepJob>& task_jobs : tasks) run_count += task_jobs.size();
  std::string array_option = fmt::format("--array=0-{}", tasks.size() - 1);
  if (request.job_count) array_option += fmt::format("%{}", *request.job_count);
  const std::string script = format_array_script(tasks, request);
  const std::string train_job_id = submit_script(request, directory, "train", script, array_option);
  try {
    const std::string table_job_id =
        submit_script(request, directory, "table", format_table_script(request),
                      "--dependency=afterany:" + train_job_id);
    return {train_job_id, table_job_id, run_count, jobs.size() - run_count, directory};
  } catch (const UserError& error) {
    throw_user_error(ErrorCode::kSlurmTableSubmission, "{} The runs are queued as job {}.",
                     error.what(), train_job_id);
  }
}

}  // namespace osgar::sweep
