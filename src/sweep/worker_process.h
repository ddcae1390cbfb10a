#pragma once

#include <functional>

#include "base/process.h"

// A sweep sends one request at a time to a worker, over a socket pair. The worker acknowledges a
// success, and exits on a failure, so that the next run starts in a clean process.

namespace osgar::sweep {

struct WorkerRequest {
  std::filesystem::path directory;  // the run directory, which has a kRequestFile
  std::string training_id;          // see SweepJob
  int64_t default_thread_count = 1;
  std::string device_name;  // overrides the run's `device` unless empty
};

/// Runs `EXECUTABLE sweep-worker DESCRIPTOR`, which is killed when this object is destroyed.
class WorkerProcess {
 public:
  /// `output_path` receives the worker's output until its first request.
  WorkerProcess(const std::filesystem::path& executable_path,
                const std::filesystem::path& output_path);

  /// A worker that has died is not an error here: poll_status() reports it.
  void send_request(const WorkerRequest& request) const;

  /// Returns 0 once for each completed request, the exit status of a failed worker, or nullopt.
  std::optional<int> poll_status();

  Process& get_process() { return process_; }

 private:
  /// Only the worker's end is inherited by a child process.
  struct SocketPair {
    SocketPair();
    ~SocketPair();
    SocketPair(const SocketPair&) = delete;
    SocketPair& operator=(const SocketPair&) = delete;

    int sweep_descriptor = -1;
    int worker_descriptor = -1;
  };

  SocketPair sockets_;
  Process process_;
};

/// Calls `handle_request` for each request on the socket `descriptor`, until the sweep closes it.
void serve_requests(int descriptor,
                    const std::function<void(const WorkerRequest&)>& handle_request);

}  // namespace osgar::sweep
