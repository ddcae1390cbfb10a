#pragma once

#include "run/training.h"
#include "sweep/worker_process.h"

namespace osgar::sweep {

/// Completes the run of `request`, with the networks of a finished sibling if there is one.
/// It permanently redirects the standard output and error of this process to the run's
/// kConsoleFile.
void complete_request(const WorkerRequest& request, run::TrainingCache& cache);

}  // namespace osgar::sweep
