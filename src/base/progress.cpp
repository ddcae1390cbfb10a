#include "osgar/base/progress.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "base/log.h"

namespace osgar {

std::string format_duration(double seconds) {
  const int64_t total_seconds = std::llround(seconds);
  if (total_seconds < 60) return fmt::format("{} s", total_seconds);
  if (total_seconds < 3600)
    return fmt::format("{} min {:02} s", total_seconds / 60, total_seconds % 60);
  return fmt::format("{} h {:02} min", total_seconds / 3600, total_seconds / 60 % 60);
}

ProgressBar::ProgressBar(int64_t total_count, int64_t completed_count)
    : total_count_(total_count), initial_count_(completed_count) {}

ProgressBar::~ProgressBar() { log::show_status(""); }

bool ProgressBar::should_refresh() const {
  static const double interval_seconds = log::is_terminal() ? 0.2 : 5.0;
  return refresh_timer_.get_elapsed_seconds() >= interval_seconds;
}

void ProgressBar::show_progress(int64_t completed_count, const std::string& text) {
  constexpr int64_t kBarWidth = 16;
  refresh_timer_ = {};
  const auto timed_count = std::max<int64_t>(completed_count - initial_count_, 1);
  const double unit_seconds = total_timer_.get_elapsed_seconds() / static_cast<double>(timed_count);
  const auto remaining_seconds = unit_seconds * static_cast<double>(total_count_ - completed_count);
  const std::string line = fmt::format("{:3}%  ETA {}  {}", 100 * completed_count / total_count_,
                                       format_duration(remaining_seconds), text);
  if (!log::is_terminal()) return log::info("{}", line);
  const int64_t filled_width = kBarWidth * completed_count / total_count_;
  std::string bar;
  for (int64_t i = 0; i < kBarWidth; ++i) bar += i < filled_width ? "█" : "░";
  log::show_status(bar + " " + line);
}

ProgressObserver make_progress_bars() {
  const auto bars = std::make_shared<std::map<std::string, ProgressBar>>();
  return [bars](std::string_view task, int64_t completed_count, int64_t total_count) {
    const std::string name(task);
    ProgressBar& bar = bars->try_emplace(name, total_count, completed_count).first->second;
    if (completed_count >= total_count) {
      bars->erase(name);
    } else if (bar.should_refresh()) {
      bar.show_progress(completed_count, name);
    }
  };
}

}  // namespace osgar
