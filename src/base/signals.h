#pragma once

#include <array>
#include <atomic>
#include <stdexcept>
#include <string>

// The termination signals are SIGINT, SIGTERM and, unless it is ignored as under nohup, SIGHUP.
namespace osgar {

/// Reports that a signal stopped the work, with its state saved. The exit status is 128 + signal.
class InterruptedError : public std::runtime_error {
 public:
  explicit InterruptedError(int signal) : std::runtime_error("interrupted"), signal_(signal) {}
  [[nodiscard]] int get_signal() const { return signal_; }

 private:
  int signal_;
};

using SignalHandler = void (*)(int);
using TerminationHandlers = std::array<SignalHandler, 3>;

/// Installs `handler` for each termination signal, and returns the previous handlers.
/// It is async-signal-safe.
TerminationHandlers set_termination_handler(SignalHandler handler);

/// Makes a termination signal remove the file of each SignalCleanupGuard and exit immediately, with
/// the status 128 + the signal. A write that would raise SIGPIPE or SIGXFSZ fails instead.
void install_signal_handlers();

/// During its lifetime, the handler of install_signal_handlers() removes `path` before it exits.
class SignalCleanupGuard {
 public:
  explicit SignalCleanupGuard(std::string path);
  ~SignalCleanupGuard();
  SignalCleanupGuard(const SignalCleanupGuard&) = delete;
  SignalCleanupGuard& operator=(const SignalCleanupGuard&) = delete;

 private:
  std::string path_;
  std::atomic<const char*>* slot_ = nullptr;  // null if the handler's table is full
};

/// Records a termination signal instead of terminating, so that the caller can save its state. The
/// destructor raises a pending signal again, unless an exception is propagating.
class DeferredSignalGuard {
 public:
  DeferredSignalGuard();
  ~DeferredSignalGuard();
  DeferredSignalGuard(const DeferredSignalGuard&) = delete;
  DeferredSignalGuard& operator=(const DeferredSignalGuard&) = delete;

  /// Returns the recorded signal, or 0.
  [[nodiscard]] static int get_pending_signal();

 private:
  TerminationHandlers previous_handlers_;
};

}  // namespace osgar
