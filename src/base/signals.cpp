#include "base/signals.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <utility>

namespace osgar {
namespace {

constexpr std::array kTerminationSignals = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> pending_signal = 0;
std::atomic<bool> is_exiting = false;
std::array<std::atomic<const char*>, 256> cleanup_paths;  // null marks a free slot

void record_signal(int signal) { pending_signal = signal; }

void remove_files_and_exit(int signal) {
  is_exiting = true;
  for (const std::atomic<const char*>& slot : cleanup_paths) {
    if (const char* path = slot) ::unlink(path);
  }
  std::_Exit(128 + signal);
}

SignalHandler get_signal_handler(int signal) {
  struct sigaction action{};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

}  // namespace

TerminationHandlers set_termination_handler(SignalHandler handler) {
  TerminationHandlers previous_handlers{};
  for (size_t i = 0; const int signal : kTerminationSignals) {
    const bool is_nohup = signal == SIGHUP && get_signal_handler(signal) == SIG_IGN;
    previous_handlers[i++] = is_nohup ? SIG_IGN : std::signal(signal, handler);
  }
  return previous_handlers;
}

void install_signal_handlers() {
  set_termination_handler(remove_files_and_exit);
  // Unlike SIG_IGN, an empty handler is not inherited by the programs that this process starts.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int) {});
}

SignalCleanupGuard::SignalCleanupGuard(std::string path) : path_(std::move(path)) {
  for (std::atomic<const char*>& slot : cleanup_paths) {
    const char* expected_path = nullptr;
    if (!slot.compare_exchange_strong(expected_path, path_.c_str())) continue;
    slot_ = &slot;
    break;
  }
}

SignalCleanupGuard::~SignalCleanupGuard() {
  if (slot_ != nullptr) *slot_ = nullptr;
  while (is_exiting) ::pause();  // the handler, on another thread, may still be reading `path_`
}

DeferredSignalGuard::DeferredSignalGuard()
    : previous_handlers_(set_termination_handler(record_signal)) {}

DeferredSignalGuard::~DeferredSignalGuard() {
  for (size_t i = 0; const int signal : kTerminationSignals) {
    std::signal(signal, previous_handlers_[i++]);
  }
  const int unhandled_signal = pending_signal.exchange(0);
  if (unhandled_signal != 0 && std::uncaught_exceptions() == 0) std::raise(unhandled_signal);
}

int DeferredSignalGuard::get_pending_signal() { return pending_signal; }

}  // namespace osgar
