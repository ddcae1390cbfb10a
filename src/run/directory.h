#pragma once

#include "base/output_guard.h"
#include "report/training_summary.h"
#include "run/config.h"
#include "train/history.h"

namespace osgar::run {

/// Identifies the data of a run.
struct DataIdentity {
  std::string fingerprint;             // see OpenSetData::compute_fingerprint()
  std::optional<double> clip_seconds;  // depends on the frame rate, which `fingerprint` omits
};

/// Manages the output directory of one training run. docs/files.md describes its files.
class RunDirectory {
 public:
  explicit RunDirectory(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }
  [[nodiscard]] auto get_history_path() const { return path_ / outputs::kHistoryFile; }
  [[nodiscard]] auto get_model_path() const { return path_ / outputs::kModelFile; }
  [[nodiscard]] auto get_results_text_path() const { return path_ / outputs::kResultsFile; }
  [[nodiscard]] std::filesystem::path get_checkpoint_path(size_t member_index) const;
  [[nodiscard]] std::filesystem::path get_encoder_checkpoint_path(size_t member_index) const;

  [[nodiscard]] bool is_started() const;
  /// Returns true if the model and all result files exist, and no result file is truncated.
  [[nodiscard]] bool is_finished() const;
  [[nodiscard]] bool has_complete_report() const;

  /// Returns the fingerprint of the data of a started run. Throws UserError for a corrupt record.
  [[nodiscard]] std::string read_data_fingerprint() const;
  /// Returns the summary in metrics.json, which is empty if the run has not stored one.
  [[nodiscard]] report::TrainingSummary read_training_summary(size_t known_class_count) const;

  /// Returns the stored config. Throws UserError unless is_started().
  [[nodiscard]] ConfigNode read_settings() const;
  /// Returns `settings`, with the defaults of the earlier format that this run has, if any.
  [[nodiscard]] ConfigNode apply_stored_defaults(ConfigNode settings) const;

  /// Throws UserError unless a run of `requested_config` can start or resume here. Writes nothing.
  void check_config(const Config& requested_config) const;

  /// Makes initialize_run() refuse data with another fingerprint. Requires !is_started().
  void plan_run(const std::string& data_fingerprint) const;

  /// Starts a run, or resumes one on the same `data`. Requires a DirectoryLock.
  void initialize_run(const Config& requested_config, const DataIdentity& data) const;

  /// Writes the CSV and TensorBoard logs. histories[i] is empty if member i has not started.
  void write_history(std::span<const train::History> histories) const;

 private:
  void check_data(const DataIdentity& data) const;

  [[nodiscard]] auto get_config_path() const { return path_ / outputs::kConfigFile; }
  [[nodiscard]] auto get_record_path() const { return path_ / outputs::kRunRecordFile; }

  std::filesystem::path path_;
};

}  // namespace osgar::run
