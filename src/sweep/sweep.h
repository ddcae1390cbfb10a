#pragma once

#include <filesystem>
#include <optional>

#include "report/table.h"

namespace osgar::sweep {

struct SweepRequest {
  std::string sweep_name;               // a YAML file or the name of a built-in sweep
  std::vector<std::string> base_names;  // override the spec's bases unless empty
  std::string compare_to;               // overrides the spec's `compare_to` unless empty
  std::vector<std::string> overrides;   // key=value; also `seeds`, `seed` and `splits`
  std::filesystem::path output_directory;
  std::filesystem::path runs_directory;  // empty: output_directory/runs
  std::optional<int64_t> job_count;      // concurrent runs; unset: see allocate_workers()
  bool uses_pseudo_unknowns = false;     // true overrides the spec's `stand_ins`
  bool is_table_only = false;
  bool uses_slurm = false;
  std::vector<std::string> sbatch_options;
  std::filesystem::path executable_path;  // the osgar executable that trains each run
};

struct SlurmSubmission {
  std::string train_job_id;
  std::string table_job_id;  // writes the tables after the training job has ended
  size_t submitted_run_count = 0;
  size_t remaining_run_count = 0;   // exceeded the maximum array size, and must be submitted later
  std::filesystem::path directory;  // contains the scripts and their logs
};

struct SweepResult {
  std::vector<report::Table> tables = {};  // empty if `submission` is set
  std::optional<SlurmSubmission> submission = {};
  std::filesystem::path runs_csv_path = {};
  size_t run_count = 0;
  size_t missing_run_count = 0;  // runs that failed or have not finished
};

/// Validates every cell, trains or submits the unfinished runs, and writes the tables.
SweepResult run_sweep(SweepRequest request);

}  // namespace osgar::sweep
