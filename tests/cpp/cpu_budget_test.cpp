#include "runtime/cpu_budget.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <map>

#include "cpp/sources.h"
#include "runtime/cgroup.h"
#include "support/environment.h"
#include "support/files.h"

namespace feedline::test {
namespace {

TEST(ThreadBudget, IsTheLeastOfTheAffinityMaskAndTheQuota) {
  EXPECT_EQ(thread_budget({.own_cpus = 16, .launcher_cpus = 16}), 16);
  EXPECT_EQ(thread_budget({.own_cpus = 4, .launcher_cpus = 16}), 4);
  EXPECT_EQ(thread_budget({.own_cpus = 16, .launcher_cpus = 16, .quota = 2.5}), 3);
  EXPECT_EQ(thread_budget({.own_cpus = 16, .launcher_cpus = 16, .quota = 0.1}), 1);
  EXPECT_EQ(thread_budget({.own_cpus = 2, .launcher_cpus = 16, .quota = 8}), 2);
}

TEST(ThreadBudget, IsSharedAmongLocalRanksUnlessEachIsBoundToItsOwnCores) {
  EXPECT_EQ(thread_budget({.own_cpus = 64, .launcher_cpus = 64, .local_ranks = 8}), 8);
  EXPECT_EQ(thread_budget({.own_cpus = 8, .launcher_cpus = 64, .local_ranks = 8}), 8);
  EXPECT_EQ(thread_budget({.own_cpus = 64, .launcher_cpus = 64, .quota = 16, .local_ranks = 8}), 2);
  EXPECT_EQ(thread_budget({.own_cpus = 2, .launcher_cpus = 2, .local_ranks = 8}), 1);
}

TEST(ThreadBudget, CountsTheLaunchersLocalRanks) {
  const ScopedVariables srun(
      {{"SLURM_STEP_NUM_TASKS", "16"}, {"SLURM_STEP_TASKS_PER_NODE", "8(x2)"}});
  EXPECT_EQ(read_cpu_limits().local_ranks, 8);
  const ScopedVariables torchrun({{"WORLD_SIZE", "64"}, {"LOCAL_WORLD_SIZE", "4"}});
  EXPECT_EQ(read_cpu_limits().local_ranks, 4);
}

TEST(ThreadBudget, IsALoadersDefault) {
  const auto default_threads = [] {
    return Loader(numbers(1), {}, {.batch_size = 1}).stats().threads;
  };
  EXPECT_EQ(default_threads(), thread_budget(read_cpu_limits()));

  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof(all), &all), 0);
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  EXPECT_EQ(default_threads(), 1);
  ASSERT_EQ(sched_setaffinity(0, sizeof(all), &all), 0);
}

/// On a made-up machine, given /proc/self/cgroup and the files under /sys/fs/cgroup.
std::optional<double> quota_of(const std::string& groups,
                               const std::map<std::string, std::string>& files) {
  const TempDir root;
  root.write("proc/self/cgroup", groups);
  for (const auto& [name, content] : files) root.write("sys/fs/cgroup/" + name, content);
  return read_cgroup_quota(root.path());
}

TEST(Cgroup, V2GivesTheTightestQuotaOnTheWayUp) {
  EXPECT_EQ(quota_of("0::/pod/job\n", {{"cpu.max", "800000 100000\n"},
                                       {"pod/cpu.max", "250000 100000\n"},
                                       {"pod/job/cpu.max", "max 100000\n"},
                                       {"other/cpu.max", "100000 100000\n"}}),
            2.5);
}

TEST(Cgroup, V1ReadsTheCpuControllerOnly) {
  EXPECT_EQ(quota_of("5:cpuset:/other\n4:cpu,cpuacct:/job\n0::/\n",
                     {{"cpu/job/cpu.cfs_quota_us", "150000\n"},
                      {"cpu/job/cpu.cfs_period_us", "50000\n"},
                      {"cpu/other/cpu.cfs_quota_us", "50000\n"},
                      {"cpu/other/cpu.cfs_period_us", "50000\n"}}),
            3.0);
}

TEST(Cgroup, InAContainerIsTheTopOfTheMount) {
  EXPECT_EQ(quota_of("0::/docker/abc\n", {{"cpu.max", "200000 100000\n"}}), 2.0);
}

TEST(Cgroup, WithoutALimitGivesNoQuota) {
  EXPECT_FALSE(quota_of("", {}));
  EXPECT_FALSE(quota_of("0::/\n", {{"cpu.max", "max 100000\n"}}));
  EXPECT_FALSE(quota_of("0::/\n", {{"cpu.max", "nonsense"}}));
  EXPECT_FALSE(quota_of("1:cpu:/\n",
                        {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}));
}

}  // namespace
}  // namespace feedline::test
