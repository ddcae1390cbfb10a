#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/temporary_file.h"

namespace osgar {

/// Returns the file's bytes. Throws UserError if it is unreadable or larger than `max_bytes`.
std::string read_file(const std::filesystem::path& path, uintmax_t max_bytes = UINTMAX_MAX);

/// Decodes UTF-8, or UTF-16 with a BOM, to UTF-8 without a BOM. Throws UserError for other input.
std::string read_text_file(const std::filesystem::path& path, uintmax_t max_bytes);

/// Returns up to `byte_count` bytes from `offset`, which is relative to the end if it is negative.
/// The result is empty if the file does not exist.
std::string read_byte_range(const std::filesystem::path& path, int64_t offset, int64_t byte_count);

/// Returns a hash of the file's size and of 4 KiB from its middle, in constant time.
uint64_t hash_file_sample(const std::filesystem::path& path);
uint64_t hash_file(const std::filesystem::path& path);

/// Writes to a TemporaryFile, and renames that to `path` in commit(). After a crash or a full disk,
/// `path` has its old or its complete new content. Of concurrent writers, the last to commit wins.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path, std::string_view temporary_suffix = ".partial");

  /// Returns the temporary file. Another writer may fill it; append() then adds after its bytes.
  [[nodiscard]] const std::filesystem::path& get_temporary_path() const { return file_.get_path(); }
  void append(std::string_view chunk);
  void commit();

 private:
  std::filesystem::path path_;
  TemporaryFile file_;
};

/// Writes `content` through an AtomicFile.
void write_file(const std::filesystem::path& path, std::string_view content);

void make_directory(const std::filesystem::path& path);

[[noreturn]] void throw_write_error(const std::filesystem::path& path, int error_number);

/// Creates a directory and locks it. The kernel releases the lock if the process terminates.
class DirectoryLock {
 public:
  /// If another process holds the lock, waits if `blocking`, and otherwise throws UserError.
  explicit DirectoryLock(const std::filesystem::path& directory, bool blocking = false);
  ~DirectoryLock();
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;

 private:
  int descriptor_;
};

}  // namespace osgar
