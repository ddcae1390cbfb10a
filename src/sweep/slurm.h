#pragma once

#include "sweep/job.h"
#include "sweep/sweep.h"

namespace osgar::sweep {

/// Submits a job array for `jobs`, and a dependent job that writes the tables.
/// `directory` receives the scripts and logs, and its name prefixes the job names. Throws UserError
/// if sbatch is missing or rejects a script.
SlurmSubmission submit_to_slurm(std::span<const SweepJob> jobs, const SweepRequest& request,
                                const std::filesystem::path& directory);

}  // namespace osgar::sweep
