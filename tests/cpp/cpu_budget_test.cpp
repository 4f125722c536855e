
#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "core/launch.h"
#include "core/text.h"
#include "cpp/sources.h"
#include "runtime/tuning/process_limits.h"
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

int local_ranks(const ScopedVariables::Values& variables) {
  const ScopedVariables launcher(variables);
  return read_cpu_limits().local_ranks;
}

TEST(ThreadBudget, CountsLocalRanksThatNoLauncherStatesAsTorchrunDoes) {
  const ScopedVariables world({{"WORLD_SIZE", "64"}, {"LOCAL_RANK", "0"}});
  EXPECT_EQ(local_ranks({{"LOCAL_SIZE", "4"}, {"MASTER_ADDR", "node-1"}}), 4);  // DeepSpeed.
  EXPECT_EQ(local_ranks({{"MASTER_ADDR", "127.0.0.1"}}), 64);  // Lightning, on one machine.
  EXPECT_LT(local_ranks({{"MASTER_ADDR", "node-1"}}), 64);
}

TEST(ThreadBudget, CountsTheRanksOfAProcessGroup) {
  set_process_group({.rank = 2, .size = 3, .host = "localhost"});
  const std::optional<Launch> launch = detect_launch();
  set_process_group({});
  EXPECT_EQ(launch.value().local_size, 3);
  EXPECT_EQ(launch.value().local_rank, 2);
  EXPECT_FALSE(detect_launch());
}

TEST(ThreadBudget, IsWhatSlurmSetAsideForEachTask) {
  const ScopedVariables srun({{"SLURM_STEP_NUM_TASKS", "500"},
                              {"SLURM_STEP_TASKS_PER_NODE", "500"},
                              {"SLURM_CPUS_PER_TASK", "6"}});
  CpuLimits limits = read_cpu_limits();
  limits.own_cpus = 6;
  limits.quota.reset();
  EXPECT_EQ(thread_budget(limits), 6);
}

/// As under `srun ./wrapper.sh`, where the wrapper is bound to the rank's own cores too.
TEST(ThreadBudget, TakesNoWrapperScriptForTheLauncher) {
  if (const char* launcher = std::getenv("TEST_LAUNCHER")) {  // NOLINT(concurrency-mt-unsafe)
    // main() has unset the first.
    const ScopedVariables kept({{"SLURM_STEP_NUM_TASKS", "8"}, {"SLURM_PROCID", "3"}});
    EXPECT_EQ(std::to_string(find_launcher_process()), launcher);
    return;
  }
  EXPECT_EQ(find_launcher_process(), getppid());
  const std::string command = concat(
      "TEST_LAUNCHER=$$ SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=3 sh -c '\"$0\" "
      "--gtest_filter=*.TakesNoWrapperScriptForTheLauncher; exit $?' /proc/",
      getpid(), "/exe; exit $?");
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(concurrency-mt-unsafe, cert-env33-c)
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
