#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace osgar {

/// Runs a child process, which is killed when this object is destroyed or the parent terminates.
/// Construct it on the main thread: PR_SET_PDEATHSIG fires when the creating thread exits.
class Process {
 public:
  /// Searches PATH for `command[0]`, and redirects its stdout and stderr to `output_path`.
  Process(std::vector<std::string> command, const std::filesystem::path& output_path);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Returns the exit status (128 + the signal if one killed it), or nullopt while it runs.
  std::optional<int> poll();
  int wait();
  void send_signal(int signal);

  static constexpr int kExecFailedStatus = 127;  // the exit status if exec fails

 private:
  std::optional<int> reap_child(int wait_options);

  pid_t pid_ = 0;
  std::optional<int> exit_status_;
};

}  // namespace osgar
