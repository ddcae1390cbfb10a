#pragma once

#include <cstdint>
#include <filesystem>

namespace osgar {

struct ResourceLimits {
  int64_t cpu_count = 1;
  int64_t memory_bytes = 0;
};

/// Returns what this process may use: the minimum over the hardware, the CPU affinity, its cgroups
/// (a container or a systemd unit) and its Slurm allocation. `root` contains proc/ and sys/.
ResourceLimits query_resource_limits(const std::filesystem::path& root = "/");

}  // namespace osgar
