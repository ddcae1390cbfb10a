#include "report/score_table.h"

#include "io/csv.h"
#include "metrics/rejection.h"

namespace osgar::report {

constexpr std::array kMetricNames = {"auroc", "aupr",           "fpr95",
                                     "oscr",  "known_accepted", "unknown_rejected"};
constexpr std::array kShownUnknownDatasetMetricNames = {"auroc", "fpr95", "unknown_rejected"};

std::vector<metrics::EvaluatedClip> ScoreRow::rescore_clips(metrics::ClipSpan clips) const {
  std::vector<metrics::EvaluatedClip> rescored_clips(clips.begin(), clips.end());
  for (size_t i = 0; metrics::EvaluatedClip& clip : rescored_clips) {
    clip.score = scores[i++];
    clip.is_rejected = metrics::is_rejected(clip.score, threshold);
  }
  return rescored_clips;
}

Table make_score_table(const EvaluationResults& results, std::span<const ScoreRow> rows) {
  Table table{
      .caption = "In percent", .header = {"score"}, .notes = {"* The score of the results above."}};
  if (!results.flags.uses_validation_set) {
    table.notes[0] += " Selecting another score by this table is tuning on test clips.";
  }
  for (const char* name : kMetricNames) table.header.emplace_back(metrics::get_metric(name).title);
  for (const UnknownDatasetResults& dataset : results.unknown_datasets) {
    for (const char* name : kShownUnknownDatasetMetricNames)
      table.header.push_back(fmt::format("{}: {}", dataset.name, metrics::get_metric(name).title));
  }
  for (const ScoreRow& row : rows) {
    const auto clips = row.rescore_clips(results.clips);
    table.add_row({row.name + (row.name == results.score_name ? " *" : "")});
    for (const char* name : kMetricNames) {
      const auto value = metrics::get_metric(name).compute_value(clips, results.known_class_count);
      table.rows.back().push_back({format_percent(value)});
    }
    for (const UnknownDatasetResults& dataset : results.unknown_datasets) {
      for (const char* name : kShownUnknownDatasetMetricNames)
        table.rows.back().push_back({format_percent(dataset.find_metric(row.name, name))});
    }
  }
  return table;
}

std::string format_score_table_text(const EvaluationResults& results,
                                    std::span<const ScoreRow> rows) {
  const Table table = make_score_table(results, rows);
  return table.to_aligned_text() + table.notes[0] + "\n";
}

std::string format_score_table_csv(const EvaluationResults& results,
                                   std::span<const ScoreRow> rows) {
  io::CsvWriter csv;
  csv << "score";
  for (const char* name : kMetricNames) csv << name;
  csv << "threshold";
  for (const UnknownDatasetResults& dataset : results.unknown_datasets) {
    for (const char* name : kDetectionMetricNames) csv << fmt::format("{}.{}", dataset.name, name);
  }
  csv.end_row();
  for (const ScoreRow& row : rows) {
    const auto clips = row.rescore_clips(results.clips);
    csv << row.name;
    for (const char* name : kMetricNames) {
      csv << metrics::get_metric(name).compute_value(clips, results.known_class_count);
    }
    csv << row.threshold;
    for (const UnknownDatasetResults& dataset : results.unknown_datasets) {
      for (const char* name : kDetectionMetricNames) csv << dataset.find_metric(row.name, name);
    }
    csv.end_row();
  }
  return csv.get_text();
}

}  // namespace osgar::report
