#include "base/resource_limits.h"

#include <cstdlib>

#include "support/files.h"

namespace osgar::testing {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

TEST(ResourceLimits, AppliesVersion2CgroupAndItsAncestors) {
  TempDir root;
  const ResourceLimits hardware = query_resource_limits(root.get_path());
  root.create_file("proc/self/cgroup", "0::/job/step\n");
  root.create_file("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.create_file("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  root.create_file("sys/fs/cgroup/other_job/memory.max", "1048576\n");
  EXPECT_EQ(query_resource_limits(root.get_path()).memory_bytes, hardware.memory_bytes);
  EXPECT_EQ(query_resource_limits(root.get_path()).cpu_count, hardware.cpu_count);

  root.create_file("sys/fs/cgroup/job/memory.max", "3145728\n");
  root.create_file("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  EXPECT_EQ(query_resource_limits(root.get_path()).memory_bytes, 3 * kMebibyte);
  EXPECT_EQ(query_resource_limits(root.get_path()).cpu_count, 1);
}

TEST(ResourceLimits, AppliesVersion1CgroupMountedAtItsOwnRoot) {
  TempDir root;
  root.create_file("proc/self/cgroup", "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n0::/\n");
  root.create_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "2097152\n");
  root.create_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
  root.create_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(query_resource_limits(root.get_path()).memory_bytes, 2 * kMebibyte);
  EXPECT_EQ(query_resource_limits(root.get_path()).cpu_count, 1);
}

TEST(ResourceLimits, AppliesSlurmAllocation) {
  ::setenv("SLURM_CPUS_ON_NODE", "1", 1);
  ::setenv("SLURM_MEM_PER_CPU", "5", 1);
  ::setenv("SLURM_MEM_PER_NODE", "0", 1);  // --mem=0 requests all of the node's memory
  EXPECT_EQ(query_resource_limits().cpu_count, 1);
  EXPECT_EQ(query_resource_limits().memory_bytes, 5 * kMebibyte);
  ::unsetenv("SLURM_MEM_PER_CPU");
  ::setenv("SLURM_MEM_PER_NODE", "7", 1);
  EXPECT_EQ(query_resource_limits().memory_bytes, 7 * kMebibyte);
  ::unsetenv("SLURM_MEM_PER_NODE");
  ::unsetenv("SLURM_CPUS_ON_NODE");
}

}  // namespace
}  // namespace osgar::testing
