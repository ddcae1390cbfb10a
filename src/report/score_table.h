#pragma once

#include "report/results.h"

namespace osgar::report {

struct ScoreRow {
  std::string name;
  double threshold = 0;
  std::vector<double> scores;  // parallel to EvaluationResults::clips

  [[nodiscard]] std::vector<metrics::EvaluatedClip> rescore_clips(metrics::ClipSpan clips) const;
};

Table make_score_table(const EvaluationResults& results, std::span<const ScoreRow> rows);
std::string format_score_table_text(const EvaluationResults& results,
                                    std::span<const ScoreRow> rows);
std::string format_score_table_csv(const EvaluationResults& results,
                                   std::span<const ScoreRow> rows);

}  // namespace osgar::report
