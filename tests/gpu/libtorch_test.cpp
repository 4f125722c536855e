#include "feedline/libtorch.h"

#include <ATen/Context.h>
#include <ATen/ops/zeros.h>
#include <gtest/gtest.h>

#include "core/tensors.h"
#include "device/select.h"
#include "gpu/noise.h"

#ifdef FEEDLINE_LIBTORCH_HAS_CUDA
#include <c10/core/StreamGuard.h>
#endif

namespace feedline::test {
namespace {

Loader noise_loader(const char* device, Layout layout = Layout::kNCHW) {
  return {Noise(400, {5, 7}), normalized(), {.batch_size = 4, .device = device, .layout = layout}};
}

TEST(Libtorch, ItsGeneratorDecidesAnUnsetSeed) {
  const auto seed_after = [](std::uint64_t seed) {
    at::manual_seed(seed);
    return noise_loader("cpu").state_dict().seed;
  };
  EXPECT_EQ(seed_after(1), seed_after(1));
  EXPECT_NE(seed_after(1), seed_after(2));
}

TEST(Libtorch, ViewsShareTheBatchsMemoryInEveryLayout) {
  Loader planar = noise_loader("cpu");
  Epoch planar_epoch = planar.epoch();
  const at::Tensor expected = to_torch(take(planar_epoch)["image"]);
  ASSERT_EQ(expected.sizes().vec(), (Shape{4, 3, 5, 7}));

  for (const Layout layout : {Layout::kNCHW, Layout::kNHWC, Layout::kChannelsLast}) {
    Loader loader = noise_loader("cpu", layout);
    Epoch epoch = loader.epoch();
    const Batch batch = take(epoch);
    const std::map<std::string, at::Tensor> fields = to_torch(batch);
    const at::Tensor& images = fields.at("image");
    EXPECT_EQ(images.data_ptr(), batch["image"].raw_data());
    EXPECT_EQ(images.is_contiguous(at::MemoryFormat::ChannelsLast),
              layout == Layout::kChannelsLast);
    EXPECT_TRUE(expected.equal(layout == Layout::kNHWC ? images.permute({0, 3, 1, 2}) : images));
    EXPECT_EQ(fields.at("label")[3].item<std::int64_t>(), 3);
    EXPECT_TRUE(fields.at("valid").all().item<bool>());
  }
}

TEST(Libtorch, EveryDtypeKeepsItsName) {
  for (const std::string_view name : spelling(DType{}).names) {
    EXPECT_EQ(c10::getDtypeNames(to_torch(Choice<DType>(name))).first, name);
  }
}

TEST(Libtorch, TheLastViewGivesTheMemoryBack) {
  std::weak_ptr<detail::Storage> memory;
  at::Tensor row;
  {
    const std::shared_ptr<detail::Storage> storage = host_storage(allocate_host(6));
    memory = storage;
    row = to_torch(Tensor(storage, storage->data(), DType::kUInt8, {2, 3}))[1];
  }
  EXPECT_FALSE(memory.expired());
  row.reset();
  EXPECT_TRUE(memory.expired());
}

void expect_the_cpus_images(const std::vector<at::Tensor>& images) {
  Loader cpu = noise_loader("cpu");
  ASSERT_EQ(std::ssize(images), cpu.size());
  Epoch epoch = cpu.epoch();
  for (const at::Tensor& image : images) {
    EXPECT_TRUE(image.cpu().equal(to_torch(take(epoch)["image"]).clone()));
  }
}

TEST(Libtorch, ViewsOutliveTheirBatchesAndLoader) {
  std::vector<at::Tensor> held;
  for (const Batch& batch : noise_loader("cpu").epoch()) held.push_back(to_torch(batch["image"]));
  expect_the_cpus_images(held);
}

TEST(Libtorch, ViewsAreSafeOnTheCurrentStream) {
#ifdef FEEDLINE_LIBTORCH_HAS_CUDA
  if (devices().empty()) GTEST_SKIP() << "needs a GPU";
  const c10::StreamGuard on_side_stream(c10::cuda::getStreamFromPool());
  const at::Tensor matrix = at::zeros({4096, 4096}, at::TensorOptions(at::kCUDA));
  std::vector<at::Tensor> copies;
  for (const Batch& batch : noise_loader("cuda").epoch()) {
    const at::Tensor images = to_torch(batch["image"]);
    matrix.copy_(matrix.matmul(matrix));  // Keeps the stream far behind the host.
    copies.push_back(images.clone());
  }
  expect_the_cpus_images(copies);
#else
  GTEST_SKIP() << "needs a libtorch with CUDA";
#endif
}

TEST(Libtorch, ItsCacheIsReleasedWhenTheGpuIsFull) {
#ifdef FEEDLINE_LIBTORCH_HAS_CUDA
  EXPECT_TRUE(release_framework_cache()) << "the header did not introduce libtorch";
  if (devices().empty()) GTEST_SKIP() << "needs a GPU";
  std::vector<at::Tensor> hoard;
  for (std::int64_t bytes = std::int64_t{1} << 30U; bytes >= 1 << 20U;) {
    try {
      hoard.push_back(at::zeros({bytes}, at::TensorOptions(at::kCUDA).dtype(at::kByte)));
    } catch (const c10::OutOfMemoryError&) {
      bytes /= 2;
    }
  }
  hoard.clear();
  EXPECT_NO_THROW(
      Loader(Noise(400, {224, 224}), normalized(), {.batch_size = 64, .device = "cuda"}));
#else
  GTEST_SKIP() << "needs a libtorch with CUDA";
#endif
}

}  // namespace
}  // namespace feedline::test
