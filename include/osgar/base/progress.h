#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace osgar {

class Stopwatch {
 public:
  [[nodiscard]] double get_elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
};

/// Returns text such as "42 s", "3 min 05 s" or "2 h 10 min".
std::string format_duration(double seconds);

/// Shows a bar with the remaining time on a terminal, and otherwise logs a line every 5 seconds.
class ProgressBar {
 public:
  /// The initial `completed_count` units are excluded from the rate estimate.
  explicit ProgressBar(int64_t total_count, int64_t completed_count = 0);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  [[nodiscard]] bool should_refresh() const;
  void show_progress(int64_t completed_count, const std::string& text);

 private:
  int64_t total_count_;
  int64_t initial_count_;
  Stopwatch total_timer_;
  Stopwatch refresh_timer_;
};

/// Receives the progress of `task`. The last call for a task has completed_count == total_count.
using ProgressObserver =
    std::function<void(std::string_view task, int64_t completed_count, int64_t total_count)>;

/// Returns an observer that shows one ProgressBar per task, from its first `completed_count`.
ProgressObserver make_progress_bars();

}  // namespace osgar
