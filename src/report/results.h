#pragma once

#include <map>

#include "metrics/summary.h"
#include "osgar/base/warning.h"
#include "osgar/metrics/calibration.h"
#include "report/table.h"
#include "report/training_summary.h"
#include "report/unknown_dataset_results.h"

namespace osgar::report {

struct RunFlags {
  bool uses_validation_set = false;  // evaluated on validation clips instead of test clips
  bool is_synthetic = false;
  bool is_adapted = false;          // see models::BackboneSpec::is_adapted
  bool uses_action_labels = false;  // the model also trained on person-action labels

  [[nodiscard]] const char* get_subset_name() const {
    return uses_validation_set ? "validation" : "test";
  }
};

struct EvaluationResults {
  std::vector<std::string> class_names;  // indexed by label: known classes first
  int known_class_count = 0;
  std::vector<std::string> video_names;  // indexed by EvaluatedClip::video_index
  std::vector<std::string> clip_ids;     // parallel to `clips`
  std::vector<metrics::EvaluatedClip> clips;
  metrics::MetricSummary summary;
  std::string score_name;
  double threshold = 0;
  metrics::CalibrationInfo calibration;
  int64_t training_clip_count = 0;
  RunFlags flags;
  std::string score_description = {};  // explains `score_name`; may be empty
  TrainingSummary training = {};
  std::vector<Warning> warnings = {};
  std::vector<std::string> data_notes = {};
  std::vector<UnknownDatasetResults> unknown_datasets = {};
};

/// Returns the warning for metrics::CalibrationInfo::is_insufficient.
Warning make_insufficient_calibration_warning();

/// Returns "91.4" for 0.914, and an empty string for nullopt.
std::string format_percent(std::optional<double> fraction);
/// Returns "+91.4" for 0.914, with no sign for a value that rounds to 0.
std::string format_signed_percent(double fraction);

/// `file_sizes` has the byte count of each other result file, by name, to detect its truncation.
std::string format_metrics_json(const EvaluationResults& results,
                                const std::map<std::string, size_t>& file_sizes = {});
/// Reads the summary from the text of a metrics.json. It is empty if the text has no valid one.
TrainingSummary parse_training_summary(std::string_view metrics_json, size_t known_class_count);
std::string format_scores_csv(const EvaluationResults& results);
/// Returns the lines that describe the evaluation and its data.
std::vector<std::string> format_summary_lines(const EvaluationResults& results);
std::vector<std::string> format_warning_lines(const EvaluationResults& results);
std::vector<Table> make_results_tables(const EvaluationResults& results);
/// Returns the summary, the warnings and the tables as plain text: the content of results.txt.
std::string format_results_text(const EvaluationResults& results);

}  // namespace osgar::report
