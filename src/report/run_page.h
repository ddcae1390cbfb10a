#pragma once

#include "report/figures.h"
#include "report/score_table.h"

namespace osgar::report {

struct RunReport {
  std::string title;
  const EvaluationResults& results;
  std::span<const ScoreRow> score_rows;
  std::string skipped_score_notes;  // one line per score missing from `score_rows`
  std::filesystem::path history_path;
  data::Layout layout;
  std::function<ClipPreview(size_t)> make_preview;  // takes an index into results.clips
};

HtmlPage make_run_page(const RunReport& report);

}  // namespace osgar::report
