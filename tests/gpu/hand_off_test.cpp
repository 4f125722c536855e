// The hand-off on a real GPU, from C++. The truth is always the same loader on the CPU.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <random>
#include <set>

#include "device/gpu.h"
#include "gpu/noise.h"
#include "gpu/trainer.h"

namespace feedline::test {
namespace {

constexpr int kRows = 4;
constexpr int kPrefetch = 3;
constexpr int kManyBatches = 10'000;

Loader noise_loader(const DeviceChoice& device, DType dtype = DType::kFloat32) {
  return {
      Noise(std::int64_t{kManyBatches} * kRows),
      normalized(dtype),
      {.batch_size = kRows, .shuffle = true, .seed = 1, .device = device, .prefetch = kPrefetch}};
}

void expect_same(const Batch& actual, const Batch& expected) {
  for (const std::string& name : expected.names()) {
    SCOPED_TRACE(name);
    const Tensor copy = actual[name].to_host();
    ASSERT_EQ(copy.dtype(), expected[name].dtype());
    ASSERT_EQ(copy.shape(), expected[name].shape());
    ASSERT_EQ(copy.strides(), expected[name].strides());
    EXPECT_EQ(std::memcmp(copy.raw_data(), expected[name].raw_data(), copy.bytes()), 0);
  }
}

void queue_behind_delays(Epoch& epoch, int batches, Checksums& sums, cudaStream_t stream) {
  for (int step = 0; step < batches; ++step) {
    const Batch batch = take(epoch);
    must(launch_delay(500, nullptr, stream));
    sums.queue(batch, stream);
  }
}

class RealGpu : public testing::Test {
 protected:
  void SetUp() override {
    const GpuCount gpus = count_gpus();
    ASSERT_FALSE(gpus.is_fault) << gpus.why_none;
    if (gpus.count == 0) GTEST_SKIP() << "needs a GPU, but " << gpus.why_none;
  }
};

void expect_the_cpus_values(const Noise& source, const std::vector<AnyOp>& ops, Layout layout) {
  Loader gpu(source, ops, {.batch_size = 3, .device = "cuda", .layout = layout, .threads = 2});
  Loader cpu(source, ops, {.batch_size = 3, .layout = layout, .threads = 2});
  Epoch epoch = gpu.epoch();
  for (const Batch& expected : cpu.epoch()) {
    const Batch batch = take(epoch);
    EXPECT_EQ(batch["image"].device(), gpu.device());
    expect_same(batch, expected);
  }
}

TEST_F(RealGpu, GivesTheCpusBytesForEveryDtypeLayoutAndOddSize) {
  // The kernel works in vectors of 16 pixels and tiles of 4,096. These lie around both.
  for (const Size size : {Size(1), Size(3, 5), Size(4), Size(63, 65), Size(64), Size(17, 241),
                          Size(16, 257), Size(224)}) {
    for (const DType dtype : {DType::kUInt8, DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
      for (const Layout layout : {Layout::kNCHW, Layout::kNHWC, Layout::kChannelsLast}) {
        for (const int channels : {1, 3}) {
          SCOPED_TRACE(testing::Message()
                       << size.height << 'x' << size.width << 'x' << channels << ' '
                       << Choice(dtype).name() << ' ' << Choice(layout).name());
          expect_the_cpus_values(Noise(5, size, channels), normalized(dtype, channels), layout);
        }
      }
    }
  }
}

// Streams take turns, and each is slow at random. So a copy must wait for a slow reader of the
// buffer's last batch, and the idle stream that reads the new one must wait for that copy.
TEST_F(RealGpu, TenThousandBatchesSurviveSlowQueuedKernels) {
  const std::array streams = {make_stream(), make_stream(), make_stream()};
  const OwnedStream idle = make_stream();
  Checksums sums(kManyBatches);
  Loader loader = noise_loader("cuda");
  std::minstd_rand random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const Batch& batch : loader.epoch(idle.get())) {
    cudaStream_t stream = streams.at(random() % streams.size()).get();
    batch.record_stream(stream);
    if (random() % 4 == 0) must(launch_delay(random() % 3000, nullptr, stream));
    sums.queue(batch, stream);
  }
  const int mismatches = sums.mismatches(noise_loader("cpu"));
  RecordProperty("batches", static_cast<int>(sums.count()));
  RecordProperty("mismatches", mismatches);
  EXPECT_EQ(sums.count(), kManyBatches);
  EXPECT_EQ(mismatches, 0);
}

TEST_F(RealGpu, BatchesSurviveOnEveryKindOfStream) {
  const OwnedStream blocking = make_stream(cudaStreamDefault);
  const OwnedStream non_blocking = make_stream();
  for (cudaStream_t stream : {cudaStream_t{}, cudaStreamLegacy, cudaStreamPerThread, blocking.get(),
                              non_blocking.get()}) {
    for (const DType dtype : {DType::kUInt8, DType::kBFloat16}) {
      Checksums sums(200);
      Loader loader = noise_loader("cuda", dtype);
      Epoch epoch = loader.epoch(stream);
      queue_behind_delays(epoch, 200, sums, stream);
      EXPECT_EQ(sums.mismatches(noise_loader("cpu", dtype)), 0)
          << "stream " << stream << ", " << Choice(dtype).name();
    }
  }
}

// The control: without it, the tests above could pass because the race never had a chance.
TEST_F(RealGpu, ChecksumsCatchAReaderThatTheLoaderWasNotToldOf) {
  const OwnedStream named = make_stream();
  const OwnedStream secret = make_stream();
  Checksums sums(30);
  Loader loader = noise_loader("cuda");
  {
    const Gate gate(secret.get());
    Epoch epoch = loader.epoch(named.get());
    for (int step = 0; step < 30; ++step) sums.queue(take(epoch), secret.get());
    must(cudaStreamSynchronize(named.get()));
    ASSERT_TRUE(gate.holds());
  }
  EXPECT_GT(sums.mismatches(noise_loader("cpu")), 0);
}

TEST_F(RealGpu, TheHostTakesBatchesWhoseCopiesCannotHaveRun) {
  constexpr int kBatches = 2 * kPrefetch + 1;
  const OwnedStream stream = make_stream();
  Checksums sums(kBatches);
  Loader loader = noise_loader("cuda");
  {
    const Gate gate(stream.get());
    Epoch epoch = loader.epoch(stream.get());
    std::set<void*> buffers;
    for (int step = 0; step < kBatches; ++step) {
      const Batch batch = take(epoch);
      buffers.insert(batch["image"].raw_data());
      sums.queue(batch, stream.get());
    }
    EXPECT_LT(buffers.size(), kBatches) << "no buffer was reused, so no copy had to wait";
    EXPECT_TRUE(gate.holds()) << "the host waited for its stream";
  }
  EXPECT_EQ(sums.mismatches(noise_loader("cpu")), 0);
}

TEST_F(RealGpu, TheRingDoesNotGrowBehindASlowConsumer) {
  const OwnedStream stream = make_stream();
  Checksums sums(300);
  Loader loader = noise_loader("cuda");
  const LoaderStats before = loader.stats();
  Epoch epoch = loader.epoch(stream.get());
  queue_behind_delays(epoch, 300, sums, stream.get());
  EXPECT_EQ(loader.stats().device_bytes, before.device_bytes);
  EXPECT_EQ(loader.stats().host_bytes, before.host_bytes);
}

TEST_F(RealGpu, HeldBatchesOutliveTheirLoader) {
  std::vector<Batch> held;
  {
    Loader loader = noise_loader("cuda");
    Epoch epoch = loader.epoch();
    while (held.size() < 40) held.push_back(take(epoch));
    loader.close();
  }
  Loader cpu = noise_loader("cpu");
  Epoch expected = cpu.epoch();
  for (const Batch& batch : held) expect_same(batch, take(expected));
}

TEST_F(RealGpu, RunsThroughAGlobalGraphCapture) {
  constexpr int kDuring = 20;  // More than the ring holds, so that it has to allocate.
  constexpr int kAfter = 100;
  const OwnedStream stream = make_stream();
  Checksums sums(1 + kDuring + kAfter);
  Loader loader = noise_loader("cuda");
  Epoch epoch = loader.epoch(stream.get());
  std::optional<Batch> earlier = take(epoch);
  must(launch_delay(200'000, nullptr, stream.get()));
  sums.queue(*earlier, stream.get());

  must(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  earlier.reset();
  std::vector<Batch> captured;  // A graph reads them when it runs, so they are held until then.
  while (captured.size() < kDuring) sums.queue(captured.emplace_back(take(epoch)), stream.get());
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream.get(), &graph), cudaSuccess);

  cudaGraphExec_t runnable = nullptr;
  must(cudaGraphInstantiate(&runnable, graph, 0));
  must(cudaGraphLaunch(runnable, stream.get()));
  captured.clear();
  queue_behind_delays(epoch, kAfter, sums, stream.get());
  EXPECT_EQ(sums.mismatches(noise_loader("cpu")), 0);
  must(cudaGraphExecDestroy(runnable));
  must(cudaGraphDestroy(graph));
}

void expect_split_among(const std::vector<std::string>& names) {
  const auto rows = static_cast<std::int64_t>(names.size()) * kRows;
  // The last batch has one row, which leaves the other parts empty.
  const Noise source(20 * rows + 1);
  Loader split(source, normalized(), {.batch_size = rows, .device = names});
  Loader cpu(source, normalized(), {.batch_size = kRows});
  Epoch expected = cpu.epoch();
  for (const Batch& batch : split.epoch()) {
    const std::vector<Batch> parts = batch.parts();
    ASSERT_EQ(parts.size(), names.size());
    for (std::size_t part = 0; part < parts.size(); ++part) {
      EXPECT_EQ(parts[part]["image"].device().name(), names[part]);
      if (parts[part].size() > 0) expect_same(parts[part], take(expected));
    }
  }
  EXPECT_FALSE(expected.next());
}

TEST_F(RealGpu, SplitsBatchesIntoPartsOnOneGpu) {
  expect_split_among({"cuda:0", "cuda:0", "cuda:0"});
}

TEST_F(RealGpu, SplitsBatchesAmongSeveralGpus) {
  std::vector<std::string> names;
  for (const GpuInfo& gpu : devices()) names.push_back(gpu.device.name());
  if (names.size() < 2) GTEST_SKIP() << "needs two GPUs";
  expect_split_among(names);
}

TEST_F(RealGpu, AForkedChildIsRefusedAndHarmsNothing) {
  Checksums sums(50);
  std::optional<Loader> loader = noise_loader("cuda");
  std::optional<Epoch> epoch = loader->epoch();
  std::optional<Batch> held = take(*epoch);

  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    try {
      held->record_stream(nullptr);
    } catch (const Error&) {
      held.reset();
      epoch.reset();
      loader.reset();
      _exit(0);
    }
    _exit(1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  sums.queue(*held, nullptr);
  queue_behind_delays(*epoch, 49, sums, nullptr);
  EXPECT_EQ(sums.mismatches(noise_loader("cpu")), 0);
}

TEST_F(RealGpu, AutoKeepsItsChoiceUntilAnotherDeviceIsSet) {
  const Device first = noise_loader("auto").device();
  EXPECT_EQ(noise_loader("auto").device(), first);
  for (int index = count_gpus().count - 1; index >= 0; --index) {
    must(cudaSetDevice(index));
    EXPECT_EQ(noise_loader("auto").device().index, index);
    EXPECT_EQ(noise_loader("cuda").device().index, index);
  }
}

// Made before CUDA starts, so destroyed after it has shut down.
struct Survivors {
  std::optional<Loader> loader;
  std::optional<Epoch> epoch;
  std::optional<Batch> batch;
} survivors;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

[[noreturn]] void exit_in_mid_epoch() {
  alarm(30);
  survivors.loader = noise_loader("cuda");
  survivors.epoch = survivors.loader->epoch();
  survivors.batch = take(*survivors.epoch);
  must(launch_delay(100'000, nullptr, nullptr));
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST_F(RealGpu, ExitsCleanlyWithALoaderAndABatchAlive) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A fresh process: a fork could not use CUDA.
  EXPECT_EXIT(exit_in_mid_epoch(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace feedline::test
