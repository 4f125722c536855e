// Erasing, mixing, views and masks, on one real GPU and split among all.
#include "support/last_stage.h"

#include "device/gpu.h"

namespace feedline::test {
namespace {

class RealLastStage : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    const GpuCount found = count_gpus();
    if (found.count == 0) GTEST_SKIP() << "needs a GPU, but " << found.why_none;
    if (GetParam() && found.count < 2) GTEST_SKIP() << "needs two GPUs";
    for (int index = 0; index < (GetParam() ? found.count : 1); ++index) {
      gpus.push_back(Device{index}.name());
    }
  }

  std::vector<std::string> gpus;
};

TEST_P(RealLastStage, GivesTheCpusBytesForEveryTypeLayoutAndSize) {
  check_every_type_layout_and_size(gpus);
}

TEST_P(RealLastStage, GivesTheCpusViews) {
  check_views(gpus);
}

TEST_P(RealLastStage, LeavesToTheHostWhatNoKernelFinishes) {
  check_mixing_on_the_host(gpus);
}

TEST_P(RealLastStage, GivesTheCpusMasksAndBoxes) {
  check_masks_and_boxes(gpus);
}

TEST_P(RealLastStage, GivesTheCpusPadding) {
  check_padding_to_largest(gpus);
}

TEST_P(RealLastStage, DropsThePatchesOfAReplacedRow) {
  check_replaced_rows(gpus);
}

// Millions of draws, since a fused or approximate operation would change only a few of them.
TEST_P(RealLastStage, DrawsTheCpusNoise) {
  expect_the_cpus_batches(
      gpus, Scenes(128, 224),
      {normalize_to(DType::kFloat32), RandomErasing(1, {.scale = {0.5, 0.8}, .value = "random"}),
       MixUp({.num_classes = 128})},
      {.batch_size = 32, .seed = 1});
}

INSTANTIATE_TEST_SUITE_P(On, RealLastStage, testing::Bool(),
                         [](const auto& test) { return test.param ? "AllGpus" : "OneGpu"; });

}  // namespace
}  // namespace feedline::test
