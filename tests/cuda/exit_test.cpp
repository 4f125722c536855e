// Processes that exit with loaders alive. The stand-in fails any that calls it after it unloaded.
#include <limits>
#include <thread>

#include "cuda/fixture.h"
#include "device/cuda/context.h"
#include "device/gpu.h"
#include "feedline/detail/storage.h"

namespace feedline::test {
namespace {

/// What a program might keep in statics.
struct Survivors {
  Loader loader = Job().on("cuda");
  Epoch epoch = loader.epoch();
  Batch batch = take(epoch);
  detail::Buffer copy = batch["image"].storage()->clone(batch["image"].raw_data(), 1, nullptr);
};

class Exit : public CudaTest {
 protected:
  /// Runs `action` in a fresh process, which must then exit cleanly and silently.
  template <typename Action>
  static void expect_clean_exit_after(Action action) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    EXPECT_EXIT((action(), std::exit(HasFailure() ? 1 : 0)), testing::ExitedWithCode(0), "^$");
  }
};

TEST_F(Exit, WhatIsDestroyedAfterTheRuntimeMakesNoCall) {
  expect_clean_exit_after([] {
    fake_after_unloading([](void* kept) { delete static_cast<Survivors*>(kept); }, new Survivors);
  });
}

TEST_F(Exit, WhatIsUsedAfterTheRuntimeIsRefusedWithoutACall) {
  const auto use = [](void* kept) {
    const std::unique_ptr<Survivors> survivors(static_cast<Survivors*>(kept));
    EXPECT_REFUSED(DeviceError, "exiting", survivors->batch["image"].to_host());
    EXPECT_REFUSED(DeviceError, "exiting", take(survivors->epoch));
    EXPECT_REFUSED(DeviceError, "exiting", Job().on("auto"));
    EXPECT_REFUSED(DeviceError, "exiting", devices());
    if (HasFailure()) std::_Exit(1);
  };
  expect_clean_exit_after([&] { fake_after_unloading(use, new Survivors); });
}

TEST_F(Exit, TheRuntimeOutlastsACallThatAnotherThreadIsIn) {
  static std::atomic<bool> is_in_call = false;
  expect_clean_exit_after([] {
    fake::before("cudaHostAlloc", [] {
      is_in_call = true;
      await(cuda::is_unloading);
      is_in_call = false;
    });
    fake_after_unloading([](void* /*unused*/) { std::_Exit(is_in_call ? 1 : 0); }, nullptr);
    std::thread([] {
      EXPECT_THROW(open_gpu(0)->allocate(MemoryKind::kPinned, 1), DeviceError);
    }).detach();
    await([] { return is_in_call.load(); });
  });
}

TEST_F(Exit, NoCallFollowsOneThatSaysTheRuntimeIsUnloading) {
  expect_clean_exit_after([] {
    std::optional<Survivors> survivors(std::in_place);
    survivors->loader.close();
    fake::fail("", cudaErrorCudartUnloading, 0, std::numeric_limits<int>::max());
    const int calls = fake_calls("");
    survivors.reset();
    EXPECT_EQ(fake_calls(""), calls + 1);
  });
}

}  // namespace
}  // namespace feedline::test
