#include "core/memory_budget.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <latch>
#include <optional>
#include <thread>
#include <vector>

#include "feedline/limits.h"

namespace feedline::test {
namespace {

using namespace std::chrono_literals;

constexpr Size kHuge(5000);
constexpr std::int64_t kHugeBytes = MemoryClaim::kBytesPerPixel * kHuge.height * kHuge.width;
/// Against a hang, and less than a waiter's patience, after which it goes ahead anyway.
constexpr auto kLong = 40s;

class MemoryBudget : public testing::Test {
 protected:
  void SetUp() override { set_limits({.memory_budget = 2 * kHugeBytes}); }
  void TearDown() override { set_limits({}); }

  static std::future<void> claim_elsewhere(Size image) {
    return std::async(std::launch::async, [image] { const MemoryClaim claim(image); });
  }
  static bool ends(const std::future<void>& work, std::chrono::milliseconds within) {
    return work.wait_for(within) == std::future_status::ready;
  }
};

TEST_F(MemoryBudget, HoldsAsManyAsFitAndNoMore) {
  std::atomic<int> inside = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 20; ++round) {
        const MemoryClaim claim(kHuge);
        EXPECT_LE(++inside, 2);
        std::this_thread::sleep_for(100us);
        --inside;
      }
    });
  }
  threads.clear();
  const MemoryClaim first(kHuge);
  EXPECT_TRUE(ends(claim_elsewhere(kHuge), kLong));
}

TEST_F(MemoryBudget, AnImageOverTheWholeBudgetRunsAloneAndOrdinaryOnesPassIt) {
  std::optional<MemoryClaim> vast(Size(15000));
  const std::future<void> huge = claim_elsewhere(kHuge);
  EXPECT_FALSE(ends(huge, 50ms));
  EXPECT_TRUE(ends(claim_elsewhere({3000, 4000}), kLong));
  vast.reset();
  EXPECT_TRUE(ends(huge, kLong));
}

TEST_F(MemoryBudget, AThreadDoesNotWaitForItself) {
  const auto nest = [] {
    const MemoryClaim outer(Size(15000));
    const MemoryClaim inner(Size(15000));
  };
  EXPECT_TRUE(ends(std::async(std::launch::async, nest), kLong));
}

TEST_F(MemoryBudget, AForkedChildDoesNotWaitForItsParentsThreads) {
  std::latch held(1);
  std::latch forked(1);
  const std::jthread holder([&] {
    const MemoryClaim claim(Size(15000));
    held.count_down();
    forked.wait();
  });
  held.wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(kLong.count());
    const MemoryClaim claim(kHuge);
    _exit(0);
  }
  forked.count_down();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace feedline::test
