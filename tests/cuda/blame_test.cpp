// Whom a wait for a copy is blamed on. A thread is held asleep for a known time, so a slow machine
// can only lengthen what these tests need to be long.
#include <future>
#include <thread>

#include "cuda/fixture.h"
#include "device/destination.h"

namespace feedline::test {
namespace {

constexpr std::chrono::milliseconds kHold(30);

/// Opens `gate` once a thread has slept for kHold.
void hold_a_sleeper(std::optional<Shut>& gate, const std::function<bool()>& has_returned) {
  await([&] { return fake_sleepers() > 0 || has_returned(); });
  std::this_thread::sleep_for(kHold);
  gate.reset();
}

class Blame : public CudaTest {
 protected:
  struct Wait {
    Clock::duration own;
    Clock::duration whole;
  };

  /// Settles two copies, of which the second overwrites a buffer that the trainer reads.
  Wait settle_behind(Gate slow) {
    constexpr std::int64_t kBytes = 256;
    const std::shared_ptr<Gpu> gpu = open_gpu(0);
    const Buffer memory = gpu->allocate(MemoryKind::kPinned, 2 * kBytes);
    const auto half = [&](int which) {
      return Tensor(host_storage(memory), memory.get() + which * kBytes, DType::kUInt8, {kBytes});
    };
    const Buffer fresh = gpu->allocate(MemoryKind::kDevice, kBytes);
    const Buffer used = gpu->allocate(MemoryKind::kDevice, kBytes);
    PendingCopies copies;
    std::optional<Shut> gate(slow);
    {
      const std::unique_ptr<Transfer> earlier = gpu->begin_transfer();
      earlier->submit();
      const Tensor tensor(earlier->lend(used), used.get(), DType::kUInt8, {kBytes});
      tensor.record_stream(nullptr);
      read(tensor);
    }
    std::unique_ptr<Transfer> transfer = gpu->begin_transfer();
    transfer->copy(half(0), fresh);
    transfer->copy(half(1), used);
    transfer->submit();
    copies.add(std::move(transfer));

    const int sleeps = fake_calls("cudaEventSynchronize");
    std::future<Wait> wait = std::async(std::launch::async, [&] {
      const Clock::time_point start = Clock::now();
      const Clock::duration own = copies.settle();
      return Wait{own, Clock::now() - start};
    });
    const auto has_returned = [&] { return wait.wait_for(kHold * 0) == std::future_status::ready; };
    if (slow == Gate::kTrainer) {  // The first sleep is for the first copy.
      await([&] { return fake_calls("cudaEventSynchronize") > sleeps + 1 || has_returned(); });
    }
    hold_a_sleeper(gate, has_returned);
    return wait.get();
  }

  /// A trainer that never synchronises, while `slow` holds up the GPU again and again.
  LoaderStats train_behind(Gate slow) {
    Loader loader = Job().on("cuda");
    Epoch epoch = loader.epoch();
    train(epoch, 1);
    for (int turn = 0; turn < 4; ++turn) {
      std::optional<Shut> gate(slow);
      const std::jthread opener([&] {
        std::this_thread::sleep_for(5 * kHold);
        hold_a_sleeper(gate, [] { return false; });
      });
      train(epoch, 3 * kRing);
    }
    seen();
    return loader.stats();
  }
};

TEST_F(Blame, ASlowCopyIsTheCopysOwnWaitThoughAReaderFollows) {
  const Wait wait = settle_behind(Gate::kCopies);
  EXPECT_GE(wait.own, kHold);
  EXPECT_LE(wait.own, wait.whole);
}

TEST_F(Blame, AWaitBehindTheTrainersReadIsNot) {
  const Wait wait = settle_behind(Gate::kTrainer);
  EXPECT_GE(wait.whole - wait.own, kHold);
}

using Bottlenecks = Blame;

TEST_F(Bottlenecks, SlowCopiesAreTransfer) {
  const LoaderStats stats = train_behind(Gate::kCopies);
  EXPECT_GT(stats.wait_share, 0.2);
  EXPECT_EQ(stats.bottleneck.name(), "transfer");
}

TEST_F(Bottlenecks, ATrainerThatRunsAheadOfItsGpuIsNone) {
  const LoaderStats stats = train_behind(Gate::kTrainer);
  EXPECT_GT(stats.wait_share, 0.2);
  EXPECT_EQ(stats.bottleneck.name(), "none");
}

}  // namespace
}  // namespace feedline::test
