// Each of the back end's waits by itself. No loader's thread runs here, so nothing else can happen
// to order the work, and a missing wait fails every time.
#include <atomic>
#include <cmath>
#include <cstring>
#include <thread>

#include "cuda/fixture.h"
#include "device/gpu.h"

namespace feedline::test {
namespace {

constexpr std::int64_t kBytes = 256;

class Waits : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    gpu = open_gpu(1);
    buffer = gpu->allocate(MemoryKind::kDevice, kBytes * sizeof(float));
    stream = fake_make_stream(1, /*blocking=*/false);
  }

  void TearDown() override {
    transfers.clear();
    buffer.reset();
    gpu.reset();
    CudaTest::TearDown();
  }

  Tensor pinned(const std::string& bytes) const {
    const Buffer memory = gpu->allocate(MemoryKind::kPinned, bytes.size());
    std::memcpy(memory.get(), bytes.data(), bytes.size());
    return {host_storage(memory), memory.get(), DType::kUInt8, {std::ssize(bytes)}};
  }

  static std::string filled(char byte) { return std::string(kBytes, byte); }

  /// Starts to fill `buffer` with `byte`.
  Tensor send(char byte) {
    Transfer& transfer = *transfers.emplace_back(gpu->begin_transfer());
    transfer.copy(pinned(filled(byte)), buffer);
    transfer.submit();
    return {transfer.lend(buffer), buffer.get(), DType::kUInt8, {kBytes}};
  }

  /// Starts to fill `buffer` with what the kernel makes of one row of `levels`.
  Tensor finish(const std::string& levels, const LevelMap& map) {
    Transfer& transfer = *transfers.emplace_back(gpu->begin_transfer());
    const Buffer uploaded = gpu->allocate(MemoryKind::kDevice, levels.size());
    transfer.copy(pinned(levels), uploaded);
    transfer.finish(uploaded, {1, 1, 1, std::ssize(levels)}, {map}, {}, buffer);
    transfer.submit();
    return {transfer.lend(buffer), buffer.get(), map.dtype, {std::ssize(levels)}};
  }

  void consume(const Tensor& tensor) {
    tensor.record_stream(stream);
    read(tensor, stream);
  }

  /// Whether `action` sleeps for as long as `gate` is shut.
  static bool sleeps_until_open(std::optional<Shut>& gate, const std::function<void()>& action) {
    std::atomic<bool> returned = false;
    const std::jthread thread([&] {
      action();
      returned = true;
    });
    await([&] { return returned || fake_sleepers() > 0; });
    const bool slept = !returned;
    gate.reset();
    return slept;
  }

  std::shared_ptr<Gpu> gpu;
  Buffer buffer;
  Stream stream = nullptr;
  std::vector<std::unique_ptr<Transfer>> transfers;
};

TEST_F(Waits, TheConsumersStreamWaitsForTheCopyAndTheHostDoesNot) {
  {
    const Shut copies(Gate::kCopies);
    consume(send('a'));
    EXPECT_EQ(fake_calls("cudaEventSynchronize"), 0);
  }
  EXPECT_TRUE(same(seen(), {filled('a')}));
}

TEST_F(Waits, ACopyWaitsForEveryEarlierReader) {
  Stream other = fake_make_stream(1, /*blocking=*/false);
  {
    const Shut trainer(Gate::kTrainer);
    for (const char byte : {'a', 'b'}) {
      const Tensor tensor = send(byte);
      consume(tensor);
      tensor.record_stream(other);
      read(tensor, other);
    }
  }
  EXPECT_TRUE(same(seen(), {filled('a'), filled('a'), filled('b'), filled('b')}));
}

TEST_F(Waits, TheReadersOfABufferThatStaysEmptyDoNotPileUp) {
  const Tensor nothing = slice_rows(pinned(filled('a')), 0, 0);
  for (int round = 0; round < 40; ++round) {
    const std::unique_ptr<Transfer> transfer = gpu->begin_transfer();
    if (round < 20) {
      transfer->copy(nothing, buffer);
    } else {
      transfer->finish(buffer, {0, 1, 1, 1}, {}, {}, buffer);
    }
    transfer->submit();
    transfer->lend(buffer)->add_reader(stream);
  }
  EXPECT_LT(fake::usage().handles, 10);
}

TEST_F(Waits, TheKernelWaitsForAnEarlierReader) {
  {
    const Shut trainer(Gate::kTrainer);
    consume(send('a'));
    finish(filled('b'), {DType::kFloat32, {0}, {1}});
  }
  EXPECT_TRUE(same(seen(), {filled('a')}));
}

TEST_F(Waits, APerThreadStreamIsGuardedWhenAnotherThreadDropsTheTensor) {
  {
    const Shut trainer(Gate::kTrainer);
    stream = cudaStreamPerThread;
    std::optional<Tensor> tensor = send('a');
    consume(*tensor);
    std::jthread([&] { tensor.reset(); }).join();
    send('b');
  }
  EXPECT_TRUE(same(seen(), {filled('a')}));
}

TEST_F(Waits, WaitingForATransferSleepsUntilItsCopy) {
  std::optional<Shut> copies(Gate::kCopies);
  send('a');
  EXPECT_TRUE(sleeps_until_open(copies, [&] { transfers.back()->wait(); }));
}

TEST_F(Waits, DestroyingATransferSleepsUntilItsCopy) {
  std::optional<Shut> copies(Gate::kCopies);
  transfers.emplace_back(gpu->begin_transfer())->copy(pinned(filled('a')), buffer);
  EXPECT_TRUE(sleeps_until_open(copies, [&] { transfers.clear(); }));
}

TEST_F(Waits, ACopyToTheHostSleepsUntilTheTensorIsWritten) {
  std::optional<Shut> copies(Gate::kCopies);
  Tensor tensor = send('a');
  EXPECT_TRUE(sleeps_until_open(copies, [&] { tensor = tensor.to_host(); }));
  fake_wait_until_idle();
  EXPECT_EQ(bytes_on_host(tensor), filled('a'));
}

TEST_F(Waits, ACapturingConsumerWaitsOnTheHost) {
  std::optional<Shut> copies(Gate::kCopies);
  const Tensor tensor = send('a');
  fake_begin_capture(stream);
  EXPECT_TRUE(sleeps_until_open(copies, [&] { tensor.record_stream(stream); }));
  EXPECT_EQ(fake_end_capture(stream), 0);
}

TEST_F(Waits, FreeingWaitsForReaders) {
  consume(send('a'));
  buffer.reset();
  free_retired_gpu_memory();
  EXPECT_EQ(fake::usage().device_bytes, 0);
  EXPECT_TRUE(same(seen(), {filled('a')}));
}

TEST_F(Waits, FreeingWaitsForAWriteThatNobodyRead) {
  send('a');
  buffer.reset();
  free_retired_gpu_memory();
  EXPECT_EQ(fake::usage().device_bytes, 0);
}

TEST_F(Waits, ACloneIsMadeAfterTheWriteAndBeforeTheNext) {
  {
    const Shut copies(Gate::kCopies);
    const Buffer clone = send('a').storage()->clone(buffer.get(), kBytes, stream);
    EXPECT_NE(clone, buffer);
    consume(send('b'));
    const Tensor original = send('c');  // It lends its storage only to say which GPU this is.
    read(Tensor(original.storage(), clone.get(), DType::kUInt8, {kBytes}), stream);
  }
  EXPECT_TRUE(same(seen(), {filled('b'), filled('a')}));
}

TEST_F(Waits, ABufferDroppedDuringACaptureIsKeptUntilItEnds) {
  std::optional<Tensor> tensor = send('a');
  consume(*tensor);
  fake_begin_capture(stream);
  tensor.reset();
  gpu->reclaim();
  EXPECT_EQ(buffer.use_count(), 2);
  EXPECT_EQ(fake_end_capture(stream), 0);

  gpu->reclaim();
  EXPECT_EQ(buffer.use_count(), 1);
  send('b');
  EXPECT_TRUE(same(seen(), {filled('a')}));
}

TEST_F(Waits, AnEventThatARacingCaptureTookIsNeverWaitedFor) {
  std::optional<Tensor> tensor = send('a');
  consume(*tensor);
  fake::before("cudaEventRecord", [&] { fake_begin_capture(stream); });
  tensor.reset();
  EXPECT_EQ(buffer.use_count(), 2);
  fake_end_capture(stream);

  gpu->reclaim();
  send('b');
  EXPECT_TRUE(same(seen(), {filled('a')}));
}

TEST_F(Waits, ATransferThatCannotBeWaitedForNeverGivesUpItsSource) {
  allow_leaks();
  send('a');
  fake::fail("cudaEventSynchronize", cudaErrorUnknown);
  transfers.clear();
  free_retired_gpu_memory();
  EXPECT_EQ(fake::usage().pinned_bytes, kBytes);
}

TEST_F(Waits, TheKernelRoundsEveryLevelToNearest) {
  struct Format {
    DType dtype;
    int fraction_bits;
    int exponent_bias;
  };
  std::string levels;
  for (int level = 0; level < kBytes; ++level) levels.push_back(static_cast<char>(level));
  constexpr float kOffset = 123.675F;
  constexpr float kScale = 0.01712475F;

  for (const auto [dtype, fraction_bits, bias] :
       {Format{DType::kFloat32, 23, 127}, {DType::kFloat16, 10, 15}, {DType::kBFloat16, 7, 127}}) {
    const std::string values = bytes_on_host(finish(levels, {dtype, {kOffset}, {kScale}}));
    const std::size_t width = size_of(dtype);
    for (int level = 0; level < kBytes; ++level) {
      const float exact = (static_cast<float>(level) - kOffset) * kScale;
      const int exponent = std::ilogb(exact);
      const auto significand = std::lrint(std::ldexp(std::abs(exact), fraction_bits - exponent));
      const std::int64_t sign = exact < 0 ? std::int64_t{1} << (8 * width - 1) : 0;
      std::uint32_t bits = 0;
      std::memcpy(&bits, &values[level * width], width);
      ASSERT_EQ(bits, sign + ((exponent + bias - 1) << fraction_bits) + significand)
          << Choice(dtype).name() << ", level " << level;
    }
  }
}

}  // namespace
}  // namespace feedline::test
