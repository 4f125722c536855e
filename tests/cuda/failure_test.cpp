// Loaders whose CUDA calls fail, or whose process forks.
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/fixture.h"
#include "device/destination.h"
#include "feedline/detail/storage.h"
#include "feedline/detail/uploader.h"

namespace feedline::test {
namespace {

constexpr std::size_t kPlenty = fake::kTotalBytes;

class Failure : public CudaTest {
 protected:
  Job job;
};

TEST_F(Failure, NoPinnedMemoryGivesTheSizeAndWhatToLower) {
  fake::limit_memory(100'000, kPlenty);
  EXPECT_REFUSED(DeviceError,
                 "pinned host memory: could not allocate 76.8 kB (cudaErrorMemoryAllocation: the "
                 "stand-in's words). Lower batch_size or prefetch",
                 job.on("cuda"));
  EXPECT_EQ(fake::usage().pinned_bytes, 0);
  EXPECT_EQ(fake::thread_state(), fake::ThreadState());
}

TEST_F(Failure, NoDeviceMemoryGivesTheGpuAndTheSize) {
  fake::limit_memory(kPlenty, 700'000);
  EXPECT_REFUSED(DeviceError, "on cuda:1: could not allocate 307.2 kB", job.on("cuda:1"));
  EXPECT_EQ(fake::usage().device_bytes + fake::usage().pinned_bytes, 0);
}

TEST_F(Failure, ABatchWhoseSizeOverflowsIsOutOfMemory) {
  job.source = Pictures(std::int64_t{1} << 50U, {4000, 4000});
  job.options.batch_size = std::int64_t{1} << 50U;
  EXPECT_THROW(job.on("cuda"), Error);
  detail::Uploader uploader("cuda", 1);
  const detail::HostArray vast = {nullptr, DType::kInt64, {std::int64_t{1} << 62U}, {}};
  EXPECT_REFUSED(DeviceError, "out of pinned", uploader.upload({&vast, 1}));
}

TEST_F(Failure, RunningOutOfMemoryMidEpochLosesNoBatch) {
  Loader loader = job.on("cuda");
  fake::limit_memory(kPlenty, fake::usage().device_bytes);
  Epoch epoch = loader.epoch();
  std::vector<Batch> held;
  while (held.size() < kRing) held.push_back(take(epoch));
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_REFUSED(DeviceError, "hold fewer batches", epoch.next());
  }
  for (const Batch& batch : held) read(batch);
  held.clear();
  train(epoch, kRing);
  EXPECT_TRUE(same(seen(), job.on_cpu(2 * kRing)));
}

TEST_F(Failure, NoMemoryForACloneGivesTheSize) {
  Loader loader = job.on("cuda");
  Epoch epoch = loader.epoch();
  const Tensor image = take(epoch)["image"];
  fake::limit_memory(kPlenty, 0);
  EXPECT_REFUSED(DeviceError, "allocate 307.2 kB for a copy",
                 image.storage()->clone(image.raw_data(), image.bytes(), nullptr));
}

TEST_F(Failure, TheFrameworksCacheIsReleasedForTheKernelsOnTheLoadersGpu) {
  const FakeFramework framework;
  fake_set_free_bytes(0);
  Loader loader = job.on("cuda:1");
  EXPECT_EQ(framework.releases, 1);
  EXPECT_EQ(framework.released_on, 1);
  EXPECT_EQ(fake::usage().contexts, std::vector{1});
  EXPECT_EQ(fake::thread_state(), fake::ThreadState());
}

TEST_F(Failure, TheFrameworksCacheIsReleasedForTheRingMidEpochAndForAClone) {
  FakeFramework framework;
  fake::fail("cudaMalloc", cudaErrorMemoryAllocation);
  Loader loader = job.on("cuda");
  EXPECT_EQ(framework.releases, 1);

  const auto fill_the_gpu = [&] {
    framework.cached_bytes = fake::kGiB;
    fake_set_free_bytes(0);
  };
  fill_the_gpu();
  Epoch epoch = loader.epoch();
  std::vector<Batch> held;
  while (held.size() < 2 * kRing) held.push_back(take(epoch));
  for (const Batch& batch : held) read(batch);
  EXPECT_TRUE(same(seen(), job.on_cpu(2 * kRing)));
  EXPECT_EQ(framework.releases, 2);

  loader.close();
  fill_the_gpu();
  const Tensor image = held.front()["image"];
  EXPECT_TRUE(image.storage()->clone(image.raw_data(), image.bytes(), nullptr));
  EXPECT_EQ(framework.releases, 3);
}

TEST_F(Failure, AGpuThatIsFullWithoutTheCacheTooIsAnError) {
  FakeFramework framework;
  framework.cached_bytes = 0;
  fake_set_free_bytes(0);
  EXPECT_REFUSED(DeviceError, "out of memory on cuda:0: there is no room for Feedline's kernels",
                 job.on("cuda"));
  EXPECT_EQ(framework.releases, 1);
}

TEST_F(Failure, ARingThatDoesNotFitReleasesTheCacheOnceOnTheLoadersGpu) {
  FakeFramework framework;
  framework.cached_bytes = 0;
  fake::fail("cudaMalloc", cudaErrorMemoryAllocation);
  EXPECT_REFUSED(DeviceError, "out of memory on cuda:1: could not allocate", job.on("cuda:1"));
  EXPECT_EQ(framework.releases, 1);
  EXPECT_EQ(framework.released_on, 1);
  EXPECT_EQ(fake::usage().contexts, std::vector{1});
  EXPECT_EQ(fake::thread_state(), fake::ThreadState());
}

TEST_F(Failure, ADeeperRingThatNobodyAskedForLeavesTheFrameworksCacheAlone) {
  const FakeFramework framework;
  Destination destination({Device{0}}, {});
  destination.reserve(destination.add_column(), DType::kUInt8, {4, 100'000}, {}, kPrefetch);
  fake_set_free_bytes(0);
  EXPECT_THROW(destination.deepen(), DeviceError);
  EXPECT_EQ(framework.releases, 0);
}

TEST_F(Failure, AGpuWithoutKernelCodeIsRefusedAtConstruction) {
  fake::fail("cudaFuncGetAttributes", cudaErrorNoKernelImageForDevice, 0, 2);
  EXPECT_REFUSED(DeviceError, "no code for cuda:0, a Stand-in 0 of compute capability 7.5",
                 job.on("cuda"));
  EXPECT_REFUSED(DeviceError, "Build it with CUDAARCHS=75", job.on("auto"));
}

TEST_F(Failure, AStreamOfAnotherGpuIsReportedAndDoesNotFillTheGpu) {
  allow_leaks();
  Loader loader = job.on("cuda:0");
  Stream foreign = fake_make_stream(1, /*blocking=*/false);
  Epoch epoch = loader.epoch(foreign);
  EXPECT_REFUSED(DeviceError, "must be on the batch's GPU", train(epoch, 2 * kRing, foreign));
}

TEST_F(Failure, AForkedChildIsRefusedAndMakesNoCudaCall) {
  std::optional<Loader> loader = job.on("cuda");
  std::optional<Epoch> epoch = loader->epoch();
  std::optional<Batch> batch = take(*epoch);
  std::optional<detail::Uploader> uploader(std::in_place, "cuda", 1);
  await([] { return fake_calls("cudaEventRecord") == kPrefetch + 1; });
  fake_wait_until_idle();

  const pid_t child = fork();
  if (child == 0) {
    EXPECT_THROW(epoch->next(), Error);
    EXPECT_THROW(uploader->upload({}), Error);
    EXPECT_REFUSED(DeviceError, "forked", batch->record_stream(nullptr));
    EXPECT_REFUSED(DeviceError, "forked", (*batch)["image"].to_host());
    loader->close();
    uploader->close();
    batch.reset();
    epoch.reset();
    loader.reset();
    uploader.reset();
    EXPECT_EQ(fake_calls_since_fork(), 0);
    EXPECT_REFUSED(DeviceError, "forked", detail::Uploader("cuda", 1));
    std::ignore = std::fflush(stdout);
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  read(*batch);
  train(*epoch, kRing);
  EXPECT_TRUE(same(seen(), job.on_cpu(1 + kRing)));
}

/// One call fails once, at each of several turns, and the caller tries again.
class FailingCall : public Failure, public testing::WithParamInterface<const char*> {
 protected:
  template <typename Action>
  auto retrying(Action action) {
    try {
      return action();
    } catch (const DeviceError& error) {
      EXPECT_NE(std::string(error.what()).find("the stand-in's words"), std::string::npos);
      ++reports;
    }
    return action();
  }

  int reports = 0;
};

TEST_P(FailingCall, IsReportedAndLosesOrCorruptsNoBatch) {
  constexpr int kBatches = 2 * kRing;
  allow_leaks();
  const Contents expected = job.on_cpu(kBatches);
  for (const int spared : {0, 1, 2, 3, 5, 8, 13, 21, 34, 55}) {
    SCOPED_TRACE(spared);
    const int before = fake_calls(GetParam());
    fake::fail(GetParam(), cudaErrorUnknown, spared);
    {
      Loader loader = retrying([&] { return job.on("cuda"); });
      Epoch epoch = loader.epoch();
      for (int step = 0; step < kBatches; ++step) read(retrying([&] { return take(epoch); }));
    }
    EXPECT_TRUE(same(seen(), expected));
    EXPECT_EQ(fake::thread_state(), fake::ThreadState());
    if (fake_calls(GetParam()) - before <= spared) break;
  }
  EXPECT_GT(reports, 0);
}

INSTANTIATE_TEST_SUITE_P(Each, FailingCall,
                         testing::Values("cudaGetDeviceCount", "cuCtxGetCurrent", "cuDeviceGet",
                                         "cuDevicePrimaryCtxRetain", "cuCtxPushCurrent",
                                         "cudaMemGetInfo", "cudaFuncGetAttributes",
                                         "cudaStreamCreateWithFlags", "cudaHostAlloc", "cudaMalloc",
                                         "cudaEventCreateWithFlags", "cudaMemcpyAsync",
                                         "cudaLaunchKernel", "cudaEventRecord",
                                         "cudaStreamIsCapturing", "cudaStreamWaitEvent",
                                         "cudaEventSynchronize"),
                         [](const auto& named) { return named.param; });

TEST_F(Failure, AFailedFreeDoesNotStopTheOthers) {
  allow_leaks();
  Loader loader = job.on("cuda");
  const int allocations = fake_calls("cudaMalloc") + fake_calls("cudaHostAlloc");
  fake::fail("cudaFree", cudaErrorUnknown);
  fake::fail("cudaFreeHost", cudaErrorUnknown);
  loader.close();
  EXPECT_EQ(fake_calls("cudaFree") + fake_calls("cudaFreeHost"), allocations);
  EXPECT_EQ(fake::thread_state(), fake::ThreadState());
}

}  // namespace
}  // namespace feedline::test
