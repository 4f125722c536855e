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

#include "cpp/batches.h"
#include "feedline/detail/source_access.h"
#include "feedline/detail/waiting.h"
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

TEST_F(MemoryBudget, ACancelledWaitEndsAndLeavesTheQueue) {
  std::optional<MemoryClaim> vast(Size(15000));
  std::stop_source stop;
  const auto claim_until_stopped = [&] {
    const std::stop_token token = stop.get_token();
    const detail::ContextScope scope(ReadContext{token});
    EXPECT_THROW(MemoryClaim{kHuge}, StorageError);
  };
  const std::future<void> first = std::async(std::launch::async, claim_until_stopped);
  const std::future<void> second = std::async(std::launch::async, claim_until_stopped);
  EXPECT_FALSE(ends(first, 50ms));
  const std::future<void> patient = claim_elsewhere(kHuge);
  stop.request_stop();
  EXPECT_TRUE(ends(first, kLong) && ends(second, kLong));
  EXPECT_FALSE(ends(patient, 50ms));
  vast.reset();
  EXPECT_TRUE(ends(patient, kLong));
}

TEST_F(MemoryBudget, HoldsUpNeitherALoadersCloseNorACheckThatIsCancelled) {
  Counter reads;
  const FunctionSource huge(4, {Field::image("image")},
                            [&](std::int64_t /*index*/, Sample& sample) {
                              sample[0].allocate(DType::kUInt8, {kHuge.height, kHuge.width, 3});
                              reads.add();
                            });
  std::optional<MemoryClaim> vast(Size(15000));
  Loader loader(huge, {CenterCrop(8)}, {.batch_size = 1, .threads = 1, .prefetch = 1});
  Check check(huge, {.threads = 1});
  EXPECT_TRUE(reads.reaches(2));
  EXPECT_FALSE(check.wait_for(50ms));
  const std::future<void> closed = std::async(std::launch::async, [&] { loader.close(); });
  check.cancel();
  EXPECT_TRUE(ends(closed, kLong) && check.wait_for(kLong));
  vast.reset();
}

TEST_F(MemoryBudget, CtrlCEndsATransformsWait) {
  struct CtrlC {};
  std::vector<std::uint8_t> gray(std::size_t{1} * kHuge.height * kHuge.width);
  const Transform transform({CenterCrop(8)});
  std::optional<MemoryClaim> vast(Size(15000));
  detail::set_interrupt_check([] { throw CtrlC(); });
  const std::future<void> call = std::async(std::launch::async, [&] {
    EXPECT_THROW(transform(Pixels{gray.data(), kHuge, 1}), CtrlC);
  });
  EXPECT_TRUE(ends(call, kLong));
  detail::set_interrupt_check(nullptr);
  vast.reset();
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
