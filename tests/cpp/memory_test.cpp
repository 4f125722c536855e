// What the ring holds, and where it comes from.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>

#include "cpp/batches.h"
#include "feedline/detail/loader_access.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

constexpr std::size_t kImageBytes = std::size_t{2} * 3 * 128 * 128;  // Of one batch.

/// Twenty batches an epoch.
Loader ring_of_two() {
  return {pictures(40), {Resize({128, 128})}, {.batch_size = 2, .prefetch = 2}};
}

std::vector<Tensor> keep_every(const char* field, Loader& loader) {
  std::vector<Tensor> kept;
  for (const Batch& batch : loader.epoch()) kept.push_back(batch[field]);
  return kept;
}

TEST(Ring, IsAllocatedAtConstructionAndStaysThatSize) {
  Loader loader = ring_of_two();
  const std::size_t at_first = loader.stats().host_bytes;
  EXPECT_GE(at_first, 2 * kImageBytes);
  for (int epoch = 0; epoch < 10; ++epoch) rows_of(loader);
  EXPECT_EQ(loader.stats().host_bytes, at_first);
}

TEST(Ring, GrowsWhileImagesAreHeldAndShrinksOnTrim) {
  Loader loader = ring_of_two();
  const std::size_t at_first = loader.stats().host_bytes;
  std::vector<Tensor> images = keep_every("image", loader);
  loader.trim();
  EXPECT_GE(loader.stats().host_bytes, 20 * kImageBytes);
  images.clear();
  loader.trim();
  EXPECT_EQ(loader.stats().host_bytes, at_first);
  EXPECT_EQ(rows_of(loader).size(), 40);
}

TEST(Ring, KeepsNoImagesForHeldLabels) {
  Loader loader = ring_of_two();
  const std::size_t at_first = loader.stats().host_bytes;
  const std::vector<Tensor> labels = keep_every("label", loader);
  rows_of(loader);
  EXPECT_LT(loader.stats().host_bytes, at_first + kImageBytes);
  for (int step = 0; step < 20; ++step) {
    EXPECT_EQ(values_of<std::int64_t>(labels.at(step)), counting(2 * step, 2 * step + 2));
  }
}

TEST(Ring, IsFreedByCloseButForWhatIsHeld) {
  Loader loader = ring_of_two();
  std::optional<Tensor> image = loader.peek().value()["image"];
  loader.close();
  EXPECT_EQ(loader.stats().host_bytes, kImageBytes);
  image.reset();
  EXPECT_EQ(loader.stats().host_bytes, 0);
}

TEST(Ring, AlignsEveryTensorAsDLPackAsks) {
  Loader loader(pictures(9), {Resize({3, 5})}, {.batch_size = 3});
  for (const Batch& batch : loader.epoch()) {
    for (const std::string& name : batch.names()) {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(batch[name].raw_data()) % detail::kAlignment, 0);
    }
  }
}

class HostAllocator : public testing::Test {
 protected:
  Loader make_loader() {
    const auto allocate = [this](std::size_t bytes) {
      if (refusing) throw DeviceError("no pinned memory is left");
      void* memory = nullptr;
      if (posix_memalign(&memory, detail::kAlignment, bytes) != 0) throw std::bad_alloc();
      ++given;
      return detail::Buffer(static_cast<std::byte*>(memory), [this](std::byte* start) {
        std::free(start);
        ++returned;
      });
    };
    return detail::LoaderAccess::make(pictures(12), training_ops(),
                                      {.batch_size = 2, .seed = 1, .prefetch = 1}, {allocate});
  }

  std::atomic<bool> refusing = false;
  std::atomic<int> given = 0;
  std::atomic<int> returned = 0;
};

TEST_F(HostAllocator, ServesEveryFieldOfEveryBatchAndGetsEachBackWhenItIsDropped) {
  Loader loader = make_loader();
  Loader plain(pictures(12), training_ops(), {.batch_size = 2, .seed = 1});
  EXPECT_EQ(rows_of(loader), rows_of(plain));
  EXPECT_GE(returned, 6 * 3);
  std::optional<Tensor> label = loader.peek().value()["label"];
  loader.close();
  EXPECT_EQ(given - returned, 1);
  label.reset();
  EXPECT_EQ(given - returned, 0);
}

TEST_F(HostAllocator, LosesNoBatchByFailing) {
  refusing = true;
  Epoch epoch = make_loader().epoch();
  EXPECT_REFUSED(DeviceError, "no pinned memory", epoch.next());
  refusing = false;
  EXPECT_EQ(indices_of(rows_of(epoch.next().value())), (Indices{0, 1}));
}

}  // namespace
}  // namespace feedline::test
