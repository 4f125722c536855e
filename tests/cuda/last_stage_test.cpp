// Erasing, mixing, views and masks, on one GPU and split among three.
#include "support/last_stage.h"

#include "cuda/fixture.h"

namespace feedline::test {
namespace {

class LastStage : public CudaTest, public testing::WithParamInterface<bool> {
 protected:
  static DeviceChoice gpus() {
    return GetParam() ? DeviceChoice({"cuda:2", "cuda:0", "cuda:1"}) : DeviceChoice("cuda:1");
  }
};

TEST_P(LastStage, GivesTheCpusBytesForEveryTypeLayoutAndSize) {
  check_every_type_layout_and_size(gpus());
}

TEST_P(LastStage, GivesTheCpusViews) {
  check_views(gpus());
}

TEST_P(LastStage, LeavesToTheHostWhatNoKernelFinishes) {
  check_mixing_on_the_host(gpus());
  EXPECT_EQ(fake_calls("cudaLaunchKernel"), 0);
}

TEST_P(LastStage, GivesTheCpusMasksAndBoxes) {
  check_masks_and_boxes(gpus());
}

TEST_P(LastStage, GivesTheCpusPadding) {
  check_padding_to_largest(gpus());
  EXPECT_GT(fake_calls("cudaLaunchKernel"), 0);
}

TEST_P(LastStage, DropsThePatchesOfAReplacedRow) {
  check_replaced_rows(gpus());
}

TEST_P(LastStage, AllocatesItsRingAtConstruction) {
  const auto allocations = [] { return fake_calls("cudaMalloc") + fake_calls("cudaHostAlloc"); };
  const Job job = {Pictures(100), erase_and_mix(normalize_to(DType::kFloat16), 100)};
  Loader loader = job.on(gpus());
  const int before = allocations();
  for (const Batch& batch : loader.epoch()) EXPECT_EQ(batch.size(), kBatchSize);
  EXPECT_EQ(allocations(), before);
}

INSTANTIATE_TEST_SUITE_P(On, LastStage, testing::Bool(),
                         [](const auto& test) { return test.param ? "ThreeGpus" : "OneGpu"; });

using Mixing = CudaTest;

TEST_F(Mixing, OnlyUint8CrossesTheBusForOneKernel) {
  const Job job = {Pictures(100), erase_and_mix(normalize_to(DType::kFloat32), 100)};
  const Loader loader = job.on("cuda");
  await([] { return fake_calls("cudaEventRecord") == kPrefetch; });
  const std::size_t levels = 3 * kPictureSize.height * kPictureSize.width;
  const std::size_t labels = 100 * sizeof(float);
  // The patches take a few bytes more.
  EXPECT_LT(fake::usage().uploaded_bytes, (levels + labels + 128) * kBatchSize * kPrefetch);
  EXPECT_EQ(fake_calls("cudaLaunchKernel"), kPrefetch);
}

}  // namespace
}  // namespace feedline::test
