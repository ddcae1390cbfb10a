#include "sweep/sweep.h"

#include <set>

#include "base/file_io.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/output_guard.h"
#include "osgar/base/error.h"
#include "sweep/best_config.h"
#include "sweep/local.h"
#include "sweep/page.h"
#include "sweep/slurm.h"
#include "sweep/training_index.h"
#include "sweep/warning_notes.h"
#include "torch_utils/device.h"

namespace osgar::sweep {
namespace fs = std::filesystem;
namespace {

/// Returns the directory for the copy of the tables that no other sweep overwrites.
fs::path get_archive_directory(const SweepPlan& plan, const SweepRequest& request) {
  return request.output_directory / outputs::kSweepTablesDirectory / plan.directory_name;
}

/// Moves a run on other data than `run` was planned on out of `directory`, so that it is retrained.
void move_stale_run(const PlannedRun& run, const fs::path& directory) {
  const run::RunDirectory run_directory(directory);
  if (!run_directory.is_started()) return;
  std::string fingerprint;
  try {
    fingerprint = run_directory.read_data_fingerprint();
  } catch (const UserError&) {
    return;  // the corrupt record is reported as the error of this run alone
  }
  if (fingerprint == run.data_fingerprint) return;
  const fs::path new_directory =
      fmt::format("{}-other-data-{:08x}", directory.string(), hash_combine(0, fingerprint) >> 32);
  fs::rename(directory, new_directory);
  log::warn("{} was trained on other data, and was moved to {}", run.title, new_directory.string());
}

/// Returns the results in `directory` if its run is finished. Throws UserError if they are corrupt
/// or not on the data of `data_fingerprint`.
std::optional<StoredRun> read_planned_run(const fs::path& directory,
                                          const std::string& data_fingerprint) {
  const run::RunDirectory run_directory(directory);
  if (!run_directory.is_finished()) return std::nullopt;
  if (run_directory.read_data_fingerprint() != data_fingerprint) {
    throw_file_error(directory, "was trained on other data. Run the sweep again to retrain it.");
  }
  return read_stored_run(directory);
}

/// Writes the request file of each unfinished run, and returns their subset of `all_jobs`.
std::vector<SweepJob> prepare_jobs(const SweepPlan& plan, std::span<const SweepJob> all_jobs) {
  std::vector<SweepJob> jobs;
  for (size_t i = 0; const PlannedRun& run : plan.runs) {
    const SweepJob& job = all_jobs[i++];
    const fs::path& directory = job.directory;
    TrainingIndex(directory.parent_path(), job.training_id).add_run(run.directory_name);
    move_stale_run(run, directory);
    const run::RunDirectory run_directory(directory);
    if (run_directory.is_finished()) continue;
    if (!run_directory.is_started()) run_directory.plan_run(run.data_fingerprint);
    write_file(directory / kRequestFile, run.settings.to_yaml() + "\n");
    jobs.push_back(job);
  }
  log::info("{} rows define {} distinct runs, of which {} are finished",
            plan.comparison.rows.size(), plan.runs.size(), plan.runs.size() - jobs.size());
  return jobs;
}

SweepResult write_tables(const SweepPlan& plan, const SweepRequest& request) {
  SweepComparison comparison = plan.comparison;
  std::map<std::string, std::string> data_fingerprints;  // by directory name
  for (const PlannedRun& run : plan.runs)
    data_fingerprints[run.directory_name] = run.data_fingerprint;
  std::set<std::string> missing_run_names;
  for (SweepRowResult& row : comparison.rows) {
    for (SweepRunResult& run : row.runs) {
      const fs::path directory = request.runs_directory / run.directory_name;
      try {
        run.result = read_planned_run(directory, data_fingerprints.at(run.directory_name));
        if (run.result && row.skips_calibration) remove_threshold_warnings(*run.result);
        if (!run.result) run.error = read_error(directory);
      } catch (const UserError& error) {
        run.error = error.what();
      }
      if (!run.result) missing_run_names.insert(run.directory_name);
    }
  }
  const SweepTables tables = make_sweep_tables(comparison);
  const report::HtmlPage page = make_sweep_page(comparison, tables, request.runs_directory);
  const std::string markdown = report::format_tables(tables.tables, &report::Table::to_markdown);
  const fs::path archive_directory = get_archive_directory(plan, request);
  const DirectoryLock lock(request.output_directory / outputs::kSweepMarker, /*blocking=*/true);
  for (const fs::path& directory : {archive_directory, request.output_directory}) {
    page.write_files(directory);
    write_file(directory / outputs::kSweepCsvFile, tables.table_csv);
    write_file(directory / outputs::kSweepMarkdownFile, markdown);
    write_file(directory / outputs::kSweepLatexFile, tables.latex);
    write_file(directory / outputs::kSweepRunsFile, tables.runs_csv);
  }
  write_best_configs(comparison, {archive_directory, request.output_directory});
  log::info("The tables and report.html are in {}, with a permanent copy in {}",
            request.output_directory.string(), archive_directory.string());
  return {.tables = tables.tables,
          .runs_csv_path = request.output_directory / outputs::kSweepRunsFile,
          .run_count = plan.runs.size(),
          .missing_run_count = missing_run_names.size()};
}

}  // namespace

SweepResult run_sweep(SweepRequest request) {
  SweepSpec spec = load_sweep_spec(request.sweep_name, request.base_names);
  if (!request.compare_to.empty()) spec.compare_to = request.compare_to;
  spec.uses_pseudo_unknowns |= request.uses_pseudo_unknowns;
  const SweepPlan plan = plan_sweep(spec, request.overrides);
  check_output_path(request.output_directory, OutputKind::kSweep);
  check_best_config_paths(plan.comparison, request.output_directory);
  if (request.runs_directory.empty()) request.runs_directory = request.output_directory / "runs";
  const auto& output_directory = request.output_directory = fs::absolute(request.output_directory);
  const auto& runs_directory = request.runs_directory = fs::absolute(request.runs_directory);
  const fs::path archive_directory = get_archive_directory(plan, request);
  if (request.is_table_only) {  // takes no lock, so that it can inspect a running sweep
    if (!fs::exists(runs_directory) && fs::exists(archive_directory / outputs::kSweepRunsFile)) {
      throw_user_error(ErrorCode::kMissingSweepRuns,
                       "{}: does not exist, so empty tables would overwrite the existing ones.",
                       runs_directory.string());
    }
    return write_tables(plan, request);
  }
  for (const PlannedRun& run : plan.runs) {
    if (request.uses_slurm || !run.runtime.device_name.starts_with("cuda")) continue;
    torch_utils::resolve_device(run.runtime.device_name);  // throws if unavailable
  }

  const DirectoryLock output_lock(output_directory);
  make_directory(output_directory / outputs::kSweepMarker);
  make_directory(runs_directory);
  std::optional<DirectoryLock> runs_lock;
  if (!fs::equivalent(output_directory, runs_directory)) runs_lock.emplace(runs_directory);
  const std::vector<SweepJob> all_jobs = make_jobs(plan, runs_directory);
  const std::vector<SweepJob> jobs = prepare_jobs(plan, all_jobs);
  if (jobs.empty()) return write_tables(plan, request);
  if (request.uses_slurm) return {.submission = submit_to_slurm(jobs, request, archive_directory)};
  const MachineResources resources = query_local_resources();
  WorkerAllocation allocation = allocate_workers(resources, group_jobs(all_jobs));
  allocation.job_count = request.job_count.value_or(allocation.job_count);
  run_local_jobs(jobs, resources, allocation, request.executable_path);
  return write_tables(plan, request);
}

}  // namespace osgar::sweep
