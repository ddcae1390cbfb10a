#pragma once

#include <cstdio>
#include <filesystem>
#include <optional>
#include <string_view>

#include "base/signals.h"

namespace osgar {

/// A hidden file with a unique name, open for appending. Unless it was renamed, it is removed by
/// the destructor, by a termination signal or, after a crash, by the next process that creates a
/// TemporaryFile in the same directory.
class TemporaryFile {
 public:
  /// Creates the file in the directory of `target_path`, which it also creates. Its name ends with
  /// `suffix`. Throws UserError, naming `target_path`, if that fails.
  TemporaryFile(const std::filesystem::path& target_path, std::string_view suffix);
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }
  [[nodiscard]] std::FILE* get_stream() const { return stream_; }

 private:
  std::filesystem::path path_;
  std::optional<SignalCleanupGuard> cleanup_guard_;
  std::FILE* stream_ = nullptr;
};

}  // namespace osgar
