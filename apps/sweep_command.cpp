#include "commands.h"
#include "osgar/base/error.h"
#include "sweep/sweep.h"

namespace osgar::apps {
namespace {

/// Prints the tables or the Slurm submission. Throws UserError if a run has no result.
void print_sweep_result(const sweep::SweepResult& result) {
  if (const auto& submission = result.submission) {
    fmt::print("Job {} trains {} runs.\nJob {} then writes the tables. Scripts and logs: {}\n",
               submission->train_job_id, submission->submitted_run_count, submission->table_job_id,
               submission->directory.string());
    if (submission->remaining_run_count == 0) return;
    fmt::print("Submit again afterward for the other {} runs.\n", submission->remaining_run_count);
    return;
  }
  fmt::print("{}", report::format_tables(result.tables));
  if (result.missing_run_count == 0) return;
  throw_user_error(
      "{}: {} of {} runs have no result; see the table. Rerun the sweep to retry them.",
      result.runs_csv_path.string(), result.missing_run_count, result.run_count);
}

}  // namespace

void add_sweep_command(CLI::App& app) {
  const auto request = std::make_shared<sweep::SweepRequest>();
  const auto seeds_text = std::make_shared<std::string>();
  const auto splits_text = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand(
      "sweep", "Train several configs over seeds and tabulate the results (resumable)");
  command.add_option("sweep", request->sweep_name, "YAML file or built-in sweep name")->required();
  command.add_option("settings", request->overrides, kOverridesHelp);
  command.add_option("-o,--out", request->output_directory, "Output directory")->required();
  command
      .add_option("--base", request->base_names,
                  "Base config of all rows (default: the file's); repeat it for several datasets")
      ->allow_extra_args(false);
  command.add_option("--seeds", *seeds_text, "Seeds, such as 0,1,2 (default: the file's)");
  command.add_option("--splits", *splits_text,
                     "Class splits to average over: leave_one_out, '{unknown_count: [1, 2], draws: "
                     "5}' or none (default: the file's)");
  command.add_option("--compare-to", request->compare_to, "Baseline row for the differences");
  command.add_flag(
      "--stand-ins", request->uses_pseudo_unknowns,
      "Evaluate on validation videos, with each known class in turn as pseudo-unknown");
  command.add_option("--runs", request->runs_directory,
                     "Shared runs directory (default: OUT/runs)");
  command
      .add_option("-j,--jobs", request->job_count, "Worker processes (default: by cores and GPUs)")
      ->check(CLI::Range(1, 4096));
  auto* slurm_flag = command.add_flag("--slurm", request->uses_slurm, "Submit a Slurm job array");
  command
      .add_option("--sbatch", request->sbatch_options,
                  "One sbatch option, as in --sbatch=--gres=gpu:1; may be repeated")
      ->allow_extra_args(false)
      ->needs(slurm_flag);
  command.add_flag("--table-only", request->is_table_only, "Tabulate finished runs; do not train")
      ->excludes(slurm_flag);
  command.footer("Example: osgar sweep table4 --base sbu-a data.path=data/sbu --out runs/table4");
  command.callback([request, seeds_text, splits_text] {
    if (!seeds_text->empty()) request->overrides.push_back("seeds=" + *seeds_text);
    if (!splits_text->empty()) request->overrides.push_back("splits=" + *splits_text);
    request->executable_path = std::filesystem::read_symlink("/proc/self/exe");
    print_sweep_result(sweep::run_sweep(*request));
  });
}

}  // namespace osgar::apps
