#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/log_buffer.h"
#include "osgar/base/error.h"

namespace osgar::log {
namespace {

using BufferSink = spdlog::sinks::ringbuffer_sink_mt;

constexpr size_t kMaxBufferedMessageCount = 1000;

spdlog::logger& get_logger() {
  static spdlog::logger logger = [] {
    spdlog::logger console_logger("osgar", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    console_logger.set_pattern("%v");
    console_logger.flush_on(spdlog::level::info);
    return console_logger;
  }();
  return logger;
}

}  // namespace

void write_message(const std::string& message) {
  show_status("");
  get_logger().log(spdlog::level::info, message);
}

void show_status(const std::string& line) {
  // Erase the line, and disable line wrapping so that a narrow terminal truncates the text.
  if (is_terminal()) std::fputs(("\r\x1b[K\x1b[?7l" + line + "\x1b[?7h").c_str(), stderr);
}

bool is_terminal() {
  const char* terminal_type = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 && terminal_type != nullptr &&
         std::string_view(terminal_type) != "dumb";
}

ScopedLogBuffer::ScopedLogBuffer() {
  get_logger().sinks().push_back(std::make_shared<BufferSink>(kMaxBufferedMessageCount));
}

ScopedLogBuffer::~ScopedLogBuffer() { get_logger().sinks().pop_back(); }

ScopedLogFile::ScopedLogFile(const std::filesystem::path& path) {
  try {
    auto sink = std::make_shared<spdlog::sinks::basic_file_sink_mt>(path.string());
    sink->set_pattern("%Y-%m-%d %T %v");
    if (auto* buffer = dynamic_cast<BufferSink*>(get_logger().sinks().back().get())) {
      for (const spdlog::details::log_msg& message : buffer->last_raw()) sink->log(message);
      sink->flush();
    }
    get_logger().sinks().push_back(std::move(sink));
  } catch (const spdlog::spdlog_ex& error) {
    throw_user_error("{}. Check the free space and the permissions.", error.what());
  }
}

ScopedLogFile::~ScopedLogFile() { get_logger().sinks().pop_back(); }

}  // namespace osgar::log
