#include "base/temporary_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <random>
#include <regex>
#include <set>

#include "base/file_io.h"
#include "osgar/base/filesystem.h"

// A process holds an exclusive lock on each of its temporary files, so an unlocked one is stale.

namespace osgar {
namespace fs = std::filesystem;
namespace {

std::string make_temporary_name(std::string_view suffix) {
  std::random_device device;
  return fmt::format(".osgar-{:08x}{:08x}{}", device(), device(), suffix);
}

bool is_temporary_name(const std::string& name) {
  static const std::regex kPattern(R"(\.osgar-[0-9a-f]{16}\..*)");
  return name.starts_with('.') && std::regex_match(name, kPattern);
}

void remove_if_unlocked(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return;
  if (::flock(descriptor, LOCK_SH | LOCK_NB) == 0) ::unlink(path.c_str());
  ::close(descriptor);
}

/// Lists each directory only once per process, so that writing n files takes O(n) time.
void remove_stale_files(const fs::path& directory) {
  static std::mutex mutex;
  static std::set<fs::path> visited_directories;
  const std::scoped_lock lock(mutex);
  if (!visited_directories.insert(directory).second) return;
  std::error_code ignored_error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored_error)) {
    if (is_temporary_name(entry.path().filename())) remove_if_unlocked(entry.path());
  }
}

}  // namespace

TemporaryFile::TemporaryFile(const fs::path& target_path, std::string_view suffix) {
  const fs::path directory = target_path.has_parent_path() ? target_path.parent_path() : ".";
  make_directory(directory);
  remove_stale_files(directory);
  // Another process may remove the file as stale between its creation and its locking.
  do {
    if (stream_ != nullptr) std::fclose(stream_);
    path_ = directory / make_temporary_name(suffix);
    cleanup_guard_.emplace(path_);
    stream_ = std::fopen(path_.c_str(), "axe");  // O_APPEND, O_EXCL and O_CLOEXEC
    if (stream_ == nullptr) throw_write_error(target_path, errno);
    ::flock(::fileno(stream_), LOCK_EX);  // on a file system without locks, no file becomes stale
  } while (!path_exists(path_));
}

TemporaryFile::~TemporaryFile() {
  std::remove(path_.c_str());
  std::fclose(stream_);
}

}  // namespace osgar
