#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "cuda/stand_in/fake_cuda.h"
#include "feedline/detail/framework.h"
#include "feedline/feedline.h"
#include "support/throws.h"

namespace feedline::test {

using fake::Gate;
/// The bytes of some tensors, in order.
using Contents = std::vector<std::string>;

inline constexpr int kPrefetch = 2;
/// Four images of this size are too large to share an allocation, so their buffers recur soon.
inline constexpr Size kPictureSize(80, 80);
inline constexpr int kBatchSize = 4;
/// A loader's device buffers for each field.
inline constexpr int kRing = kPrefetch + 2;

/// Noise that differs from sample to sample, with the index as its label.
class Pictures final : public Source {
 public:
  explicit Pictures(std::int64_t count, Size size = kPictureSize, int channels = 3)
      : count_(count), shape_{size.height, size.width, channels} {}

  std::int64_t size() const override { return count_; }
  Schema schema() const override { return {Field::image("image", shape_), Field::label("label")}; }
  void read(std::int64_t index, Sample& sample) const override;

 private:
  std::int64_t count_;
  Shape shape_;
};

/// A loader's arguments, but for its device.
struct Job {
  AnySource source = Pictures(10000);
  std::vector<AnyOp> ops = {Normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225})};
  LoaderOptions options = {
      .batch_size = kBatchSize, .seed = 0, .world_size = 1, .threads = 2, .prefetch = kPrefetch};

  Loader on(const DeviceChoice& device) const;
  /// Every field of the first batches.
  Contents on_cpu(int batches) const;
};

/// Holds a gate shut. Declare it after the loader, which waits for its copies when it goes.
class Shut {
 public:
  explicit Shut(Gate gate) : gate_(gate) { fake_set_gate(gate_, true); }
  Shut(const Shut&) = delete;
  Shut& operator=(const Shut&) = delete;
  ~Shut() { fake_set_gate(gate_, false); }

 private:
  Gate gate_;
};

/// Plays the framework while it lives. Declare it before the loader. Releasing its cache leaves
/// the GPUs with room for `cached_bytes`.
class FakeFramework {
 public:
  FakeFramework();
  FakeFramework(const FakeFramework&) = delete;
  FakeFramework& operator=(const FakeFramework&) = delete;
  ~FakeFramework() { detail::set_framework(nullptr); }

  detail::FrameworkState state;
  std::atomic<std::size_t> cached_bytes = fake::kGiB;
  std::atomic<int> releases = 0;
  std::atomic<int> released_on = -1;  ///< The current device at the last release.
};

/// Starts with three GPUs, and ends by requiring that nothing was violated or leaked.
class CudaTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Queues the trainer's read of a tensor, or of each field, on `stream`.
  void read(const Tensor& tensor, Stream stream = nullptr);
  void read(const Batch& batch, Stream stream = nullptr);
  /// Takes, reads and drops batches.
  void train(Epoch& epoch, int batches, Stream stream = nullptr);
  /// What the reads saw, once they have run.
  Contents seen();

  /// For failures after which the back end rather loses memory than risks reusing it.
  void allow_leaks() { may_leak_ = true; }

 private:
  std::deque<std::string> seen_;
  bool may_leak_ = false;
};

Batch take(Epoch& epoch);
std::string bytes_on_host(const Tensor& tensor);
/// Says where they differ, without printing them.
testing::AssertionResult same(const Contents& actual, const Contents& expected);

/// Polls. A condition that never comes true is left to the test's time-out.
void await(const std::function<bool()>& condition);

}  // namespace feedline::test
