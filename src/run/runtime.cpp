#include "run/runtime.h"

#include <ATen/Context.h>
#include <omp.h>

#include <algorithm>

#include "base/log.h"
#include "base/resource_limits.h"
#include "base/strings.h"
#include "torch_utils/device.h"

namespace osgar::run {
namespace {

int select_thread_count(std::optional<int64_t> requested_count) {
  // Moderate oversubscription is allowed, since it reproduces the results of a larger machine.
  constexpr int64_t kMaxThreadsPerCpu = 8;
  const int64_t cpu_count = query_resource_limits().cpu_count;
  const int default_count = std::min(at::get_num_threads(), static_cast<int>(cpu_count));
  if (!requested_count) return default_count;
  if (*requested_count <= kMaxThreadsPerCpu * cpu_count) return static_cast<int>(*requested_count);
  log::warn("threads={} is more than {} times the available CPU count, {}. Using threads={}.",
            *requested_count, kMaxThreadsPerCpu, cpu_count, default_count);
  return default_count;
}

}  // namespace

RuntimeConfig read_runtime_config(ConfigSection& root) {
  RuntimeConfig config;
  root.read("device", config.device_name);
  const std::string& name = config.device_name = normalize_name(config.device_name);
  if (name != "auto" && name != "cpu" && !torch_utils::parse_cuda_index(name)) {
    root.throw_invalid_value(
        "device", fmt::format("is \"{}\", but must be auto, cpu, cuda or cuda:N.", name));
  }
  root.read("threads", config.thread_count, make_closed_range(1, 1024));
  root.read_enum("backend", config.force_reference, {"auto", "reference"});
  root.read("cuda_graph", config.use_cuda_graphs);
  root.read("parallel_networks", config.parallel_network_count, make_range_at_least(1));
  root.read("checkpoint_seconds", config.checkpoint_seconds, make_range_at_least(0));
  return config;
}

RuntimeGuard::RuntimeGuard(const RuntimeConfig& config)
    : device_guard_(torch_utils::resolve_device(config.device_name)),
      previous_omp_dynamic_(omp_get_dynamic()),
      previous_generator_state_(at::globalContext().defaultGenerator(at::kCPU).get_state()) {
  omp_set_dynamic(0);  // OpenCV enables it at load time, and reductions depend on the thread count
  const int thread_count = select_thread_count(config.thread_count);
  if (config.thread_count || thread_count != previous_thread_count_)
    at::set_num_threads(thread_count);
  // Weight decay produces denormal weights, which are slow to multiply. The flag is per thread.
  previous_fenvs_.resize(at::get_num_threads());
  at::parallel_for(0, std::ssize(previous_fenvs_), 1, [&](int64_t i, int64_t) {
    std::fegetenv(&previous_fenvs_[i]);
    at::Context::setFlushDenormal(true);
  });
  // LLVM's OpenMP runtime instead copies the caller's flags to its workers at the start of each
  // parallel region, and restores them on the caller, which is thread 0, at the end.
  at::Context::setFlushDenormal(true);
  ops::get_dispatch_options() = {config.force_reference, config.use_cuda_graphs};
}

// NOLINTNEXTLINE(bugprone-exception-escape): these calls only restore valid values
RuntimeGuard::~RuntimeGuard() {
  ops::get_dispatch_options() = previous_dispatch_options_;
  at::parallel_for(0, std::ssize(previous_fenvs_), 1,
                   [&](int64_t i, int64_t) { std::fesetenv(&previous_fenvs_[i]); });
  std::fesetenv(&previous_fenvs_.front());
  if (at::get_num_threads() != previous_thread_count_) at::set_num_threads(previous_thread_count_);
  omp_set_dynamic(previous_omp_dynamic_);
  at::Generator(at::globalContext().defaultGenerator(at::kCPU))
      .set_state(previous_generator_state_);
}

}  // namespace osgar::run
