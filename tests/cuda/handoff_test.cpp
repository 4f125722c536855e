// Whole loaders on GPUs, with nothing going wrong.
#include <set>
#include <thread>

#include "cuda/fixture.h"
#include "feedline/detail/uploader.h"

namespace feedline::test {
namespace {

class Handoff : public CudaTest {
 protected:
  static int allocations() { return fake_calls("cudaMalloc") + fake_calls("cudaHostAlloc"); }
  static int frees() { return fake_calls("cudaFree") + fake_calls("cudaFreeHost"); }

  static std::vector<Batch> hold(Epoch& epoch, int batches) {
    std::vector<Batch> held;
    while (std::ssize(held) < batches) held.push_back(take(epoch));
    return held;
  }

  void expect_same_as_cpu(int batches) {
    Loader loader = job.on("cuda:1");
    Epoch epoch = loader.epoch();
    const Tensor image = loader.peek().value()["image"];
    const Tensor reference = job.on("cpu").peek().value()["image"];
    EXPECT_EQ(image.device().name(), "cuda:1");
    EXPECT_EQ(image.dtype(), reference.dtype());
    EXPECT_EQ(image.shape(), reference.shape());
    EXPECT_EQ(image.strides(), reference.strides());
    train(epoch, batches);
    EXPECT_TRUE(same(seen(), job.on_cpu(batches)));
  }

  /// Takes all that the loader can give while none of the trainer's reads has run.
  void expect_no_overwrite(Stream stream) {
    constexpr int kBatches = kRing + kPrefetch;
    Loader loader = job.on("cuda");
    Epoch epoch = loader.epoch(stream);
    std::set<void*> buffers;
    {
      const Shut trainer(Gate::kTrainer);
      for (int step = 0; step < kBatches; ++step) {
        const Batch batch = take(epoch);
        buffers.insert(batch["image"].raw_data());
        read(batch, stream);
      }
    }
    EXPECT_EQ(buffers.size(), kRing);
    EXPECT_EQ(fake_calls_on_this_thread("cudaEventSynchronize"), 0);
    EXPECT_TRUE(same(seen(), job.on_cpu(kBatches)));
  }

  /// The capture begins after the first batch was read, and that batch is dropped during it.
  void expect_capture_survives(Stream captured, Stream reader) {
    constexpr int kBatches = 3 * kRing;
    Loader loader = job.on("cuda");
    Epoch epoch = loader.epoch(reader);
    std::optional<Batch> dropped = take(epoch);
    read(*dropped, reader);

    fake_begin_capture(captured);
    dropped.reset();
    const int before = allocations();
    const std::vector<Batch> held = hold(epoch, kBatches);
    EXPECT_GT(allocations(), before);
    EXPECT_EQ(fake_end_capture(captured), 0);

    for (const Batch& batch : held) read(batch, reader);
    train(epoch, kBatches, reader);
    EXPECT_TRUE(same(seen(), job.on_cpu(1 + 2 * kBatches)));
  }

  Job job;
};

TEST_F(Handoff, GivesTheCpusBytesForEveryTypeLayoutAndSize) {
  // Aligned or not, and within one of the kernel's tiles or over several.
  for (const Size size :
       {Size(1, 1), Size(8, 6), Size(7, 9), Size(64, 64), Size(80, 104), Size(67, 131)}) {
    for (const char* layout : {"NCHW", "NHWC", "channels_last"}) {
      for (const std::string dtype : {"uint8", "float32", "float16", "bfloat16"}) {
        SCOPED_TRACE(testing::Message() << size.width << " wide, " << layout << ", " << dtype);
        job.source = Pictures(kBatchSize + 1, size);
        job.ops = {RandomHorizontalFlip()};
        if (dtype != "uint8")
          job.ops.emplace_back(Normalize({0.5, 0.4, 0.3}, {0.2, 0.3, 0.4}, dtype));
        job.options.layout = layout;
        expect_same_as_cpu(2);
      }
    }
  }
}

TEST_F(Handoff, GivesTheCpusBytesForGreyImages) {
  job.ops = {Normalize({0.45}, {0.25}, "float16")};
  for (const Size size : {Size(7, 9), Size(80, 104)}) {
    for (const char* layout : {"NCHW", "NHWC"}) {
      job.source = Pictures(kBatchSize, size, 1);
      job.options.layout = layout;
      expect_same_as_cpu(1);
    }
  }
}

TEST_F(Handoff, OnlyUint8CrossesTheBus) {
  Loader loader = job.on("cuda");
  await([] { return fake_calls("cudaEventRecord") == kPrefetch; });
  const std::size_t row = 3 * kPictureSize.height * kPictureSize.width + sizeof(std::int64_t) + 1;
  EXPECT_EQ(fake::usage().uploaded_bytes, row * kBatchSize * kPrefetch);
  EXPECT_EQ(fake_calls("cudaLaunchKernel"), kPrefetch);
}

TEST_F(Handoff, AUsersOpAfterNormalizeRunsOnTheCpu) {
  struct EraseCorner final : ValueOp {
    void apply(const Tensor& image, Rng& /*rng*/) const override { *image.data<float>() = 0; }
    std::string describe() const override { return "EraseCorner()"; }
  };
  job.ops.emplace_back(EraseCorner());
  expect_same_as_cpu(3);
  EXPECT_EQ(fake_calls("cudaLaunchKernel"), 0);
}

TEST_F(Handoff, NothingIsOverwrittenBehindTheDefaultStream) {
  expect_no_overwrite(nullptr);
}

TEST_F(Handoff, NothingIsOverwrittenBehindASideStream) {
  expect_no_overwrite(fake_make_stream(0, /*blocking=*/false));
}

TEST_F(Handoff, NothingIsOverwrittenBehindThePerThreadStream) {
  expect_no_overwrite(cudaStreamPerThread);
}

TEST_F(Handoff, RecordStreamCoversASecondStream) {
  Loader loader = job.on("cuda");
  Epoch epoch = loader.epoch();
  Stream side = fake_make_stream(0, /*blocking=*/false);
  for (int step = 0; step < 5 * kRing; ++step) {
    const Batch batch = take(epoch);
    batch.record_stream(side);
    read(batch, side);
  }
  EXPECT_TRUE(same(seen(), job.on_cpu(5 * kRing)));
}

TEST_F(Handoff, HeldUpCopiesStopNeitherNextNorTheTrainersOwnWork) {
  std::optional<Shut> copies(Gate::kCopies);
  Loader loader = job.on("cuda");
  Stream side = fake_make_stream(0, /*blocking=*/false);
  Epoch epoch = loader.epoch(side);
  train(epoch, kPrefetch, side);
  EXPECT_EQ(fake_calls_on_this_thread("cudaEventSynchronize"), 0);

  // The default stream would wait for a copy stream that was a blocking one.
  fake_synchronize(0, nullptr);

  // The pinned buffers are all still being read, so the loader must be waiting for one.
  await([] { return fake_sleepers() == 1; });
  EXPECT_FALSE(epoch.wait_for({}));
  copies.reset();
  train(epoch, kRing, side);
  EXPECT_TRUE(same(seen(), job.on_cpu(kPrefetch + kRing)));
}

TEST_F(Handoff, DiscardedPrefetchCorruptsNothing) {
  job.options.shuffle = true;
  const Contents expected = job.on_cpu(2);
  Loader loader = job.on("cuda");
  for (int round = 1; round <= 20; ++round) {
    loader.set_epoch(round);
    if (round % 2 == 0) loader.peek();
    loader.set_epoch(0);
    Epoch epoch = loader.epoch();
    train(epoch, 2);
    ASSERT_TRUE(same(seen(), expected));
  }
}

TEST_F(Handoff, HeldBatchesOutliveTheirLoader) {
  std::vector<Batch> held;
  {
    Epoch epoch = job.on("cuda").epoch();
    held = hold(epoch, 4 * kRing);
  }
  EXPECT_EQ(fake::usage().pinned_bytes, 0);
  for (const Batch& batch : held) read(batch);

  const int freed = frees();
  const int waits = fake_calls("cudaEventSynchronize");
  held.clear();
  EXPECT_EQ(frees(), freed);
  EXPECT_EQ(fake_calls("cudaEventSynchronize"), waits);
  EXPECT_TRUE(same(seen(), job.on_cpu(4 * kRing)));
}

TEST_F(Handoff, KeepingLabelsKeepsNoImages) {
  Loader loader = job.on("cuda");
  const int before = allocations();
  Epoch epoch = loader.epoch();
  std::vector<Tensor> labels;
  while (labels.size() < 40) labels.push_back(take(epoch)["label"]);
  EXPECT_EQ(allocations(), before);
  EXPECT_EQ(labels[7].to_host().data<std::int64_t>()[0], 7 * kBatchSize);
}

TEST_F(Handoff, TheSteadyStateAllocatesAndFreesNothing) {
  job.source = Pictures(50 * kBatchSize - 1, {4, 4});
  Loader loader = job.on("cuda");
  const int at_start = allocations();
  const auto run_epochs = [&](int epochs) {
    std::optional<Batch> last;  // As a Python loop holds it.
    for (int epoch = 0; epoch < epochs; ++epoch) {
      for (const Batch& batch : loader.epoch()) last = batch;
    }
  };
  run_epochs(6);  // Each small buffer takes an event at its first turn.
  const int events = fake_calls("cudaEventCreateWithFlags");
  run_epochs(6);
  EXPECT_EQ(allocations(), at_start);
  EXPECT_EQ(frees(), 0);
  // How many are in use at once varies a little with timing.
  EXPECT_LE(fake_calls("cudaEventCreateWithFlags"), events + 4 * kRing);
  EXPECT_EQ(fake_calls("cudaStreamCreateWithFlags"), 1);
}

TEST_F(Handoff, TrimFreesWhatTheRingGrewByAndCloseTheRest) {
  Loader loader = job.on("cuda");
  const std::size_t ring = fake::usage().device_bytes;
  Epoch epoch = loader.epoch();
  for (const Batch& batch : hold(epoch, 4 * kRing)) read(batch);
  EXPECT_GT(fake::usage().device_bytes, 3 * ring);
  EXPECT_EQ(frees(), 0);

  loader.trim();
  EXPECT_EQ(fake::usage().device_bytes, ring);
  EXPECT_EQ(loader.stats().device_bytes, ring);
  EXPECT_EQ(loader.stats().host_bytes, fake::usage().pinned_bytes);

  train(epoch, kRing);
  loader.close();
  EXPECT_EQ(fake::usage().device_bytes + fake::usage().pinned_bytes, 0);
  EXPECT_TRUE(same(seen(), job.on_cpu(5 * kRing)));
}

TEST_F(Handoff, OtherThreadsMayDropAndTrimMeanwhile) {
  constexpr int kRounds = 8;
  Loader loader = job.on("cuda");
  Epoch epoch = loader.epoch();
  std::vector<std::jthread> threads;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Batch> held = hold(epoch, kRing);
    for (const Batch& batch : held) read(batch);
    threads.emplace_back([&loader, batches = std::move(held)]() mutable {
      batches.clear();
      loader.trim();
    });
  }
  EXPECT_TRUE(same(seen(), job.on_cpu(kRounds * kRing)));
}

TEST_F(Handoff, RunsThroughACaptureOnAnotherStream) {
  expect_capture_survives(fake_make_stream(0, /*blocking=*/false), nullptr);
}

TEST_F(Handoff, RunsThroughACaptureOnItsConsumersStream) {
  Stream stream = fake_make_stream(0, /*blocking=*/false);
  expect_capture_survives(stream, stream);
}

TEST_F(Handoff, RunsThroughACaptureThatTheDefaultStreamWouldJoin) {
  expect_capture_survives(fake_make_stream(0, /*blocking=*/true), nullptr);
}

TEST_F(Handoff, LeavesItsCallersThreadAndOtherGpusAsTheyWere) {
  const auto use_a_loader = [&] {
    const fake::ThreadState before = fake::thread_state();
    Loader loader = job.on("cuda:2");
    Epoch epoch = loader.epoch();
    train(epoch, kRing);
    bytes_on_host(take(epoch)["label"]);
    loader.trim();
    loader.close();
    EXPECT_EQ(fake::thread_state(), before);
  };
  use_a_loader();
  EXPECT_EQ(fake::usage().contexts, std::vector{2});
  fake_set_device(1);
  use_a_loader();
  EXPECT_EQ(fake::usage().contexts, (std::vector{1, 2}));
}

TEST_F(Handoff, AListOfDevicesSplitsEachBatchByRows) {
  constexpr int kBatches = 3 * kRing;
  job.options.batch_size = 11;
  job.source = Pictures(11 * (kBatches - 1) + 2);  // The last batch leaves one GPU without rows.
  const std::vector<int> gpus = {2, 0, 1};
  std::vector<Stream> streams(gpus.size());
  for (int part = 0; part < 3; ++part) streams[part] = fake_make_stream(gpus[part], false);

  Loader loader = job.on({"cuda:2", "cuda:0", "cuda:1"});
  EXPECT_THROW(loader.epoch(streams[0]), ConfigError);
  for (const Batch& batch : loader.epoch(streams)) {
    const std::vector<Batch> parts = batch.parts();
    ASSERT_EQ(parts.size(), 3);
    EXPECT_EQ(parts[2].size(), batch.size() / 3);
    for (const std::string& name : batch.names()) {
      for (int part = 0; part < 3; ++part) {
        EXPECT_EQ(parts[part][name].device().index, gpus[part]);
        read(parts[part][name], streams[part]);
      }
    }
  }
  const Contents pieces = seen();
  Contents joined(pieces.size() / 3);
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) joined[piece / 3] += pieces[piece];
  EXPECT_TRUE(same(joined, job.on_cpu(kBatches)));
}

TEST_F(Handoff, TheUploaderLetsItsCallerReuseArraysAtOnce) {
  constexpr int kDepth = 3;
  detail::Uploader uploader("cuda:1", kDepth);
  Contents expected;
  std::string array;
  const auto upload = [&](int item) {
    array.assign(70000 + 997 * (item % 5), static_cast<char>(item));
    const std::vector<detail::HostArray> arrays = {
        {array.data(), DType::kUInt8, {std::ssize(array)}, {}},
        {array.data(), DType::kInt32, {}, {}},
        {nullptr, DType::kFloat32, {0, 3}, {}}};
    for (const Tensor& tensor : uploader.upload(arrays)) {
      tensor.record_stream(nullptr);
      read(tensor);
    }
    expected.insert(expected.end(), {array, array.substr(0, 4), ""});
  };
  {
    const Shut copies(Gate::kCopies);
    for (int item = 0; item < kDepth; ++item) upload(item);
    EXPECT_EQ(fake_calls("cudaEventSynchronize"), 0);
  }
  for (int item = kDepth; item < 20; ++item) upload(item);
  const int warm = allocations();
  for (int item = 20; item < 60; ++item) upload(item);
  EXPECT_EQ(allocations(), warm);

  uploader.close();
  EXPECT_EQ(fake::usage().device_bytes + fake::usage().pinned_bytes, 0);
  EXPECT_THROW(upload(0), Error);
  EXPECT_TRUE(same(seen(), expected));
}

}  // namespace
}  // namespace feedline::test
