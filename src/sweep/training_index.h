#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace osgar::sweep {

/// Lists the runs with one SweepJob::training_id, over all the sweeps that use a runs directory.
class TrainingIndex {
 public:
  TrainingIndex(const std::filesystem::path& runs_directory, const std::string& training_id)
      : runs_directory_(runs_directory), path_(runs_directory / ".trainings" / training_id) {}

  /// Returns the index's directory, which has an empty file named after each run.
  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }

  void add_run(const std::string& directory_name) const;

  /// Returns the directories of the listed runs that exist, in sorted order.
  [[nodiscard]] std::vector<std::filesystem::path> list_runs() const;

 private:
  std::filesystem::path runs_directory_;
  std::filesystem::path path_;
};

}  // namespace osgar::sweep
