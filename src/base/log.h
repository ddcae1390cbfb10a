#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <string>
#include <utility>

/// Writes diagnostic messages to standard error. Results are never logged.
namespace osgar::log {

void write_message(const std::string& message);

template <typename... Args>
void info(fmt::format_string<Args...> message, Args&&... args) {
  write_message(fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
  write_message("warning: " + fmt::format(message, std::forward<Args>(args)...));
}

/// Replaces the status line below the messages on a terminal. An empty `line` clears it.
void show_status(const std::string& line);

/// Returns whether standard error is a terminal that can redraw a line.
bool is_terminal();

/// Also appends messages to the file `path`, with timestamps, during its lifetime.
class ScopedLogFile {
 public:
  explicit ScopedLogFile(const std::filesystem::path& path);
  ~ScopedLogFile();
  ScopedLogFile(const ScopedLogFile&) = delete;
  ScopedLogFile& operator=(const ScopedLogFile&) = delete;
};

}  // namespace osgar::log
