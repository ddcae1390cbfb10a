#include "base/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/file_io.h"
#include "base/signals.h"

namespace osgar {
namespace {

/// Runs between fork and exec, so it must not allocate.
[[noreturn]] void exec_child(char* const* argv, int output_descriptor, pid_t parent_pid,
                             const sigset_t& signal_mask) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  set_termination_handler(SIG_DFL);
  ::sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
  if (::getppid() == parent_pid && ::dup2(output_descriptor, STDOUT_FILENO) >= 0 &&
      ::dup2(output_descriptor, STDERR_FILENO) >= 0) {
    ::execvp(argv[0], argv);
  }
  ::_exit(Process::kExecFailedStatus);
}

}  // namespace

Process::Process(std::vector<std::string> command, const std::filesystem::path& output_path) {
  std::vector<char*> argv(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  const int output_descriptor =
      ::open(output_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (output_descriptor < 0) throw_write_error(output_path, errno);
  std::signal(SIGCHLD, SIG_DFL);  // an inherited SIG_IGN would discard exit statuses

  // Block signals until the child has reset the inherited handlers, which would consume them.
  sigset_t all_signals;
  sigset_t signal_mask;
  ::sigfillset(&all_signals);
  ::pthread_sigmask(SIG_SETMASK, &all_signals, &signal_mask);
  const pid_t parent_pid = ::getpid();
  pid_ = ::fork();
  if (pid_ == 0) exec_child(argv.data(), output_descriptor, parent_pid, signal_mask);
  const int error_number = errno;
  ::pthread_sigmask(SIG_SETMASK, &signal_mask, nullptr);
  ::close(output_descriptor);
  if (pid_ < 0)
    throw std::system_error(error_number, std::generic_category(), "starting " + command[0]);
}

Process::~Process() {
  send_signal(SIGKILL);
  reap_child(0);
}

std::optional<int> Process::poll() { return reap_child(WNOHANG); }

int Process::wait() { return reap_child(0).value_or(kExecFailedStatus); }

void Process::send_signal(int signal) {
  if (!exit_status_) ::kill(pid_, signal);
}

std::optional<int> Process::reap_child(int wait_options) {
  int wait_status = 0;
  if (!exit_status_ && TEMP_FAILURE_RETRY(::waitpid(pid_, &wait_status, wait_options)) == pid_) {
    exit_status_ = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
  }
  return exit_status_;
}

}  // namespace osgar
