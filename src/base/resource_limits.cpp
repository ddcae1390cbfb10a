#include "base/resource_limits.h"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

#include "base/strings.h"

// Throughout this file, a limit that is not positive means that there is none.

namespace osgar {
namespace fs = std::filesystem;
namespace {

void apply_limit(int64_t& value, int64_t limit) {
  if (limit > 0) value = std::min(value, limit);
}

/// Returns the whitespace-separated field `field_index` of `path`, or 0 unless it is an integer.
int64_t read_cgroup_field(const fs::path& path, int field_index = 0) {
  std::ifstream file(path);
  std::string field;
  for (int i = 0; i <= field_index; ++i) file >> field;
  return parse_number<int64_t>(field).value_or(0);
}

/// Applies the limits of one cgroup. It has the files of either version 2 or version 1.
void apply_cgroup_limits(ResourceLimits& limits, const fs::path& directory) {
  const auto apply_cpu_quota = [&](int64_t quota, int64_t period) {
    if (quota > 0 && period > 0) apply_limit(limits.cpu_count, (quota + period - 1) / period);
  };
  apply_cpu_quota(read_cgroup_field(directory / "cpu.max"),
                  read_cgroup_field(directory / "cpu.max", 1));
  apply_cpu_quota(read_cgroup_field(directory / "cpu.cfs_quota_us"),
                  read_cgroup_field(directory / "cpu.cfs_period_us"));
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    apply_limit(limits.memory_bytes, read_cgroup_field(directory / name));
  }
}

int64_t get_environment_integer(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : parse_number<int32_t>(text).value_or(0);
}

/// A cluster need not enforce its allocations with cgroups.
void apply_slurm_limits(ResourceLimits& limits) {
  constexpr int64_t kMebibyte = 1 << 20;
  const int64_t cpu_count = get_environment_integer("SLURM_CPUS_ON_NODE");
  apply_limit(limits.cpu_count, cpu_count);
  apply_limit(limits.memory_bytes, get_environment_integer("SLURM_MEM_PER_NODE") * kMebibyte);
  apply_limit(limits.memory_bytes,
              get_environment_integer("SLURM_MEM_PER_CPU") * kMebibyte * cpu_count);
}

}  // namespace

ResourceLimits query_resource_limits(const fs::path& root) {
  ResourceLimits limits{.cpu_count = omp_get_num_procs(),
                        .memory_bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)};
  // Each line is ID:CONTROLLERS:PATH. The limits of a cgroup's ancestors apply to it too.
  std::ifstream cgroups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(cgroups, id, ':') &&
                                          std::getline(cgroups, controllers, ':') &&
                                          std::getline(cgroups, path);) {
    fs::path directory = root / "sys/fs/cgroup" / controllers;
    apply_cgroup_limits(limits, directory);
    for (const fs::path& name : fs::path(path).relative_path()) {
      apply_cgroup_limits(limits, directory /= name);
    }
  }
  apply_slurm_limits(limits);
  return limits;
}

}  // namespace osgar
