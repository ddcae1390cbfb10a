#pragma once

#include "report/html_page.h"
#include "sweep/tables.h"

namespace osgar::sweep {

report::HtmlPage make_sweep_page(const SweepComparison& comparison, const SweepTables& tables,
                                 const std::filesystem::path& runs_directory);

}  // namespace osgar::sweep
