#pragma once

#include "report/results.h"

namespace osgar::report {

/// Returns the metrics of each evaluated video, by descending error count. A long table is cut.
Table make_video_table(const EvaluationResults& results);

}  // namespace osgar::report
