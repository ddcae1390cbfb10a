#pragma once

namespace osgar::log {

/// Keeps the most recent messages during its lifetime. A ScopedLogFile that is constructed in its
/// scope starts with them, with their original timestamps.
class ScopedLogBuffer {
 public:
  ScopedLogBuffer();
  ~ScopedLogBuffer();
  ScopedLogBuffer(const ScopedLogBuffer&) = delete;
  ScopedLogBuffer& operator=(const ScopedLogBuffer&) = delete;
};

}  // namespace osgar::log
