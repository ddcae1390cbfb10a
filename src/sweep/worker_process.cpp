#include "sweep/worker_process.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

namespace osgar::sweep {

WorkerProcess::SocketPair::SocketPair() {
  std::array<int, 2> descriptors{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, descriptors.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "creating a worker's socket pair");
  sweep_descriptor = descriptors[0];
  worker_descriptor = descriptors[1];
  ::fcntl(sweep_descriptor, F_SETFD, FD_CLOEXEC);
}

WorkerProcess::SocketPair::~SocketPair() {
  ::close(sweep_descriptor);
  if (worker_descriptor >= 0) ::close(worker_descriptor);
}

WorkerProcess::WorkerProcess(const std::filesystem::path& executable_path,
                             const std::filesystem::path& output_path)
    : process_({executable_path, "sweep-worker", std::to_string(sockets_.worker_descriptor)},
               output_path) {
  ::close(std::exchange(sockets_.worker_descriptor, -1));
}

void WorkerProcess::send_request(const WorkerRequest& request) const {
  // CBOR, unlike JSON text, accepts a path that is not UTF-8.
  const std::string& path = request.directory.native();
  const std::vector<uint8_t> message = nlohmann::json::to_cbor(
      {nlohmann::json::binary({path.begin(), path.end()}), request.training_id,
       request.default_thread_count, request.device_name});
  TEMP_FAILURE_RETRY(
      ::send(sockets_.sweep_descriptor, message.data(), message.size(), MSG_NOSIGNAL));
}

std::optional<int> WorkerProcess::poll_status() {
  char acknowledgment = 0;
  if (::recv(sockets_.sweep_descriptor, &acknowledgment, 1, MSG_DONTWAIT) == 1) return 0;
  return process_.poll();
}

void serve_requests(int descriptor,
                    const std::function<void(const WorkerRequest&)>& handle_request) {
  std::vector<uint8_t> buffer(size_t{2} * PATH_MAX);
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(::recv(descriptor, buffer.data(), buffer.size(), 0));
    if (size < 0) throw std::system_error(errno, std::generic_category(), "receiving a request");
    if (size == 0) return;
    const auto fields = nlohmann::json::from_cbor(buffer.begin(), buffer.begin() + size);
    const auto& path = fields.at(0).get_binary();
    handle_request(
        {std::string(path.begin(), path.end()), fields.at(1), fields.at(2), fields.at(3)});
    TEMP_FAILURE_RETRY(::send(descriptor, "", 1, MSG_NOSIGNAL));
  }
}

}  // namespace osgar::sweep
